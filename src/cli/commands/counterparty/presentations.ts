import type { Command } from 'commander';
import { InputError } from '../../../core/operation/index.js';
import type { Did } from '../../../core/pure.js';
import type { PresentOptions } from '../../../services/counterparty/present.js';
import type { VerifyOptions } from '../../../verify/index.js';
import { bondIn, operationIn, principalsIn } from '../../../verify/typed.js';
import { duration, examples, type JsonOption, printJson, readText, warn, withHome } from '../../io.js';
import { keys, list } from './options.js';
import { printReport } from './report.js';

interface VerifyFlags
  extends JsonOption,
    Pick<VerifyOptions, 'audience' | 'challenge' | 'maxAge' | 'maxHeartbeat' | 'bond' | 'operation'> {
  readonly principal: string[];
  readonly arbiter?: string[];
  readonly didWeb?: boolean;
  readonly privateAddress?: string[];
  readonly auditor?: Did[];
  readonly provider?: Did[];
  readonly jurisdiction?: string[];
  readonly replays?: string;
  readonly rpc?: string;
  readonly token?: string[];
}

async function chainReader({ rpc, token = [] }: VerifyFlags): Promise<VerifyOptions['chain']> {
  const tokens = token.map((pair) => pair.split('=').map((side) => side.trim()));
  if (tokens.some(({ length }) => length !== 2)) throw new InputError('Write each --token like USDC=0x….');
  if (rpc === undefined) return undefined;
  const { withOptionalPackages } = await import('../../../services/chain/installed.js');
  const { openChainReader } = await withOptionalPackages(import('../../../services/chain/reader.js'));
  return openChainReader({ rpc, tokens: Object.fromEntries(tokens) });
}

async function verify(file: string, flags: VerifyFlags): Promise<void> {
  const { verifyMandate } = await import('../../../verify/verify-mandate.js');
  const { folderReplays } = await import('../../../services/counterparty/folder-replays.js');
  const { didWeb } = await import('../../../services/counterparty/did-web.js');
  const report = await verifyMandate(await readText(file), {
    ...flags,
    principals: principalsIn(flags.principal),
    arbiters: flags.arbiter,
    domains: flags.didWeb ? didWeb({ privateAddresses: flags.privateAddress }) : undefined,
    attesters: { auditor: flags.auditor, provider: flags.provider },
    jurisdictions: flags.jurisdiction,
    replays: flags.replays === undefined ? undefined : folderReplays(flags.replays),
    chain: await chainReader(flags),
  });
  printReport(report, flags);
}

export function addPresentationCommands(program: Command): void {
  const presenting = program
    .command('present <name>')
    .description('Print a presentation of a mandate for one counterparty; it discloses the whole mandate')
    .requiredOption('--audience <name>', 'the counterparty, by the name or origin that it gave')
    .option('--challenge <text>', "the counterparty's fresh random value")
    .option('--lifetime <duration>', 'how long it is good for, up to 1h (default: 5m)', duration)
    .option('--json', 'accepted for symmetry: the output is always JSON')
    .action((name: string, options: PresentOptions) =>
      withHome(async (home) => {
        const { present } = await import('../../../services/counterparty/present.js');
        const presentation = await present(home, name, options);
        printJson(presentation);
        const { state } = presentation.status.subject;
        if (state !== 'live') warn(`${name} is ${state}, so this presentation will be red.`);
      }),
    );
  examples(presenting, ['mandate present payouts --audience shop.example --challenge 8f3a61c2 > presentation.json']);

  const verifying = program
    .command('verify-mandate <file>')
    .description("Check an agent's presentation offline: green or red")
    .requiredOption(
      '--principal <key>',
      'a principal whose mandates you trust, or "any" with another demand; repeatable',
      list,
    )
    .requiredOption('--audience <name>', 'the name or origin that you gave the agent')
    .option('--challenge <text>', 'the fresh random value that you gave the agent; this or --replays is required')
    .option('--replays <folder>', 'remember presentations here, and accept each once')
    .option('--operation <json>', 'what the agent wants to do', operationIn)
    .option('--max-age <duration>', "the oldest word of the notary's that counts as live (default: 5m)", duration)
    .option('--max-heartbeat <duration>', 'demand a heartbeat at least this frequent', duration)
    .option('--jurisdiction <region>', 'demand one of these; repeatable', list)
    .option('--auditor <key>', 'demand an attestation by one of these auditors; repeatable', keys)
    .option('--provider <key>', 'demand an attestation by one of these model providers; repeatable', keys)
    .option('--bond <amount>', 'demand a bond on chain, such as "1000 USDC"', bondIn)
    .option('--arbiter <address>', 'someone whom you accept to pay the bond out; repeatable', list)
    .option('--rpc <url>', 'the node to read the bond and the state on chain from')
    .option('--token <name=address>', 'a token that you accept as a bond; repeatable', list)
    .option('--did-web', "look up the principal's domain, and show it if it is proved")
    .option('--private-address <host>', 'a private host or range that this look-up may reach; repeatable', list)
    .option('--json', 'print the report as JSON')
    .action(verify);
  examples(verifying, [
    'mandate verify-mandate presentation.json --principal did:key:z6Mk… --audience shop.example --challenge 8f3a61c2',
    `mandate verify-mandate presentation.json --principal did:key:z6Mk… --audience shop.example --replays seen --operation '{"tool":"pay","args":{"to":"alice","amount":20}}'`,
  ]);
}

import type { Command } from 'commander';
import type { Did } from '../../../core/keys/did.js';
import { InputError } from '../../../core/operation/errors.js';
import { isJsonObject, parseJson } from '../../../core/operation/json.js';
import { quoted, visible } from '../../../core/operation/text.js';
import type { PresentOptions } from '../../../services/counterparty/present.js';
import type { MandateReport, VerifyOptions } from '../../../verify/index.js';
import { duration, examples, type JsonOption, print, printJson, readText, warn, withHome } from '../../io.js';
import { keys, list } from './options.js';

interface VerifyFlags
  extends JsonOption,
    Pick<VerifyOptions, 'audience' | 'challenge' | 'maxAge' | 'maxHeartbeat' | 'bond' | 'operation'> {
  readonly principal: Did[];
  readonly auditor?: Did[];
  readonly provider?: Did[];
  readonly jurisdiction?: string[];
  readonly replays?: string;
  readonly rpc?: string;
  readonly token?: string[];
}

function operation(text: string): VerifyOptions['operation'] {
  const value = parseJson(text);
  if (!isJsonObject(value) || typeof value.tool !== 'string' || !isJsonObject(value.args ?? {})) {
    throw new InputError('Write the operation like {"tool":"pay","args":{"to":"alice","amount":20}}.');
  }
  return value as unknown as VerifyOptions['operation'];
}

function bond(text: string): VerifyOptions['bond'] {
  const [, amount, asset] = /^(\d+(?:\.\d+)?) *([A-Za-z]\S*)$/.exec(text.trim()) ?? [];
  if (!amount || !asset) throw new InputError(`${quoted(text)} is not a bond. Write it like "1000 USDC".`);
  return { asset, amount };
}

async function chainReader({ rpc, token = [] }: VerifyFlags): Promise<VerifyOptions['chain']> {
  const tokens = token.map((pair) => pair.split('=').map((side) => side.trim()));
  if (tokens.some(({ length }) => length !== 2)) throw new InputError('Write each --token like USDC=0x….');
  if (rpc === undefined) return undefined;
  const { withOptionalPackages } = await import('../../../services/chain/installed.js');
  const { openChainReader } = await withOptionalPackages(import('../../../services/chain/reader.js'));
  return openChainReader({ rpc, tokens: Object.fromEntries(tokens) });
}

const marks = { pass: 'ok    ', fail: 'FAILED', not_asked: '-     ' };

function reportText({ result, reason, checks, agent }: MandateReport): string {
  if (!agent) return visible(`RED. ${reason}`);
  const { quorum, members } = agent.guardians;
  const tools = agent.scopes.at(-1)?.allow_calls.map(({ tool }) => tool) ?? [];
  return [
    ...Object.entries(checks).map(
      ([name, check]) => `  ${marks[check.status]} ${name.replace('_', ' ').padEnd(12)}  ${check.reason}`,
    ),
    '',
    `Agent         ${agent.name}, ${agent.did}`,
    `Mandate       ${agent.mandate}`,
    ...(agent.constitution ? [`Constitution  ${quoted(agent.constitution, 400)}`] : []),
    ...agent.attestations.map(({ role, by, claim }) => `Attested      ${quoted(claim, 500)}, by the ${role} ${by}`),
    `May call      ${[...new Set(tools)].join(', ') || 'nothing'}, within limits that --json shows`,
    `Answerable    ${agent.principal}`,
    `Stopped by    ${quorum} of ${members.join(', ')}`,
    '',
    result === 'green' ? 'GREEN' : `RED. ${reason}`,
  ]
    .map(visible)
    .join('\n');
}

async function verify(file: string, flags: VerifyFlags): Promise<void> {
  const { verifyMandate } = await import('../../../verify/verify-mandate.js');
  const { folderReplays } = await import('../../../services/counterparty/folder-replays.js');
  const report = await verifyMandate(await readText(file), {
    ...flags,
    principals: flags.principal,
    attesters: { auditor: flags.auditor, provider: flags.provider },
    jurisdictions: flags.jurisdiction,
    replays: flags.replays === undefined ? undefined : folderReplays(flags.replays),
    chain: await chainReader(flags),
  });
  if (flags.json) printJson(report);
  else print(reportText(report));
  if (report.result === 'red') process.exitCode = 1;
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
    .requiredOption('--principal <key>', 'a principal whose mandates you trust; repeatable', keys)
    .requiredOption('--audience <name>', 'the name or origin that you gave the agent')
    .option('--challenge <text>', 'the fresh random value that you gave the agent; this or --replays is required')
    .option('--replays <folder>', 'remember presentations here, and accept each once')
    .option('--operation <json>', 'what the agent wants to do', operation)
    .option('--max-age <duration>', "the oldest word of the notary's that counts as live (default: 5m)", duration)
    .option('--max-heartbeat <duration>', 'demand a heartbeat at least this frequent', duration)
    .option('--jurisdiction <region>', 'demand one of these; repeatable', list)
    .option('--auditor <key>', 'demand an attestation by one of these auditors; repeatable', keys)
    .option('--provider <key>', 'demand an attestation by one of these model providers; repeatable', keys)
    .option('--bond <amount>', 'demand a bond on chain, such as "1000 USDC"', bond)
    .option('--rpc <url>', 'the node to read the bond and the state on chain from')
    .option('--token <name=address>', 'a token that you accept as a bond; repeatable', list)
    .option('--json', 'print the report as JSON')
    .action(verify);
  examples(verifying, [
    'mandate verify-mandate presentation.json --principal did:key:z6Mk… --audience shop.example --challenge 8f3a61c2',
    `mandate verify-mandate presentation.json --principal did:key:z6Mk… --audience shop.example --replays seen --operation '{"tool":"pay","args":{"to":"alice","amount":20}}'`,
  ]);
}

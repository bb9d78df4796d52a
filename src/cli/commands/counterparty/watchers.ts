import { type Command, Option } from 'commander';
import { InputError, parseJson, visible } from '../../../core/operation/index.js';
import { type Did, type Signer, timestamp } from '../../../core/pure.js';
import type { Watch } from '../../../services/guardians/follow.js';
import type { Beat, Ward } from '../../../services/guardians/guardian.js';
import type { Home } from '../../../services/home/open.js';
import type { Observation } from '../../../verify/growth.js';
import { examples, type JsonOption, print, printJson, readText, signerNamed, warn, withHome } from '../../io.js';
import { loadChain } from '../chain/shared.js';
import { keys } from './options.js';

interface WatchFlags extends JsonOption {
  readonly as: string;
  readonly url?: string;
  readonly principal?: Did[];
  readonly file?: string;
  readonly once?: boolean;
  readonly rpc?: string;
}

function trusted({ principal }: WatchFlags): Did[] {
  if (!principal)
    throw new InputError("For a log that is kept elsewhere, name the mandate's principal with --principal.");
  return principal;
}

async function wardOf(home: Home, name: string, flags: WatchFlags): Promise<Ward> {
  const { localWard, remoteWard } = await import('../../../doors/remote/wards.js');
  if (flags.url === undefined) return localWard(home, name, flags.principal);
  const token = process.env.MANDATE_TOKEN;
  if (!token) throw new InputError('Set MANDATE_TOKEN to a token from `mandate credential issue`.');
  return remoteWard({ mandate: name, url: flags.url, token }, trusted(flags));
}

async function accountLeaser(home: Home, signer: Signer, { rpc, url }: WatchFlags): Promise<Ward['leaseAccount']> {
  if (rpc === undefined) return undefined;
  const { explained, keepLeased, walletOf } = await loadChain();
  return (mandate) =>
    explained(walletOf(home, mandate, { rpc }).then((wallet) => keepLeased(wallet, signer, url === undefined)));
}

function beatText(name: string, beat: Beat): string {
  if (beat.event === 'withheld') return `Not renewed. ${beat.reason}`;
  const { until, account } = beat;
  if (!account) return `Renewed ${name} until ${until}.`;
  if ('problem' in account) return `Renewed ${name} until ${until}, but not its account. ${account.problem}`;
  return `Renewed ${name} until ${until}. Its account is leased until ${account.until}.`;
}

async function guardian(home: Home, name: string, flags: WatchFlags): Promise<void> {
  const { openGuardian } = await import('../../../services/guardians/guardian.js');
  const signer = await signerNamed(home, flags.as);
  const ward = { ...(await wardOf(home, name, flags)), leaseAccount: await accountLeaser(home, signer, flags) };
  const service = openGuardian(home, signer, ward);
  const report = (beat: Beat): void => {
    const time = timestamp(home.clock());
    if (flags.json) printJson({ time, name, ...beat });
    else print(visible(`${time}  ${beatText(name, beat)}`));
    const failed = beat.event === 'withheld' || (beat.account && 'problem' in beat.account);
    if ((failed && flags.once) || 'final' in beat) process.exitCode = 1;
  };
  if (flags.once) return report(await service.beat());
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());
  for await (const beat of service.run(stop.signal)) report(beat);
}

async function watchOfFile(name: string, file: string, flags: WatchFlags): Promise<Watch> {
  const principals = trusted(flags);
  const observation = parseJson(await readText(file)) as unknown as Observation;
  return { name, principals, observe: async () => observation };
}

async function witness(home: Home, name: string, flags: WatchFlags): Promise<void> {
  const { follow, ForkFound } = await import('../../../services/guardians/follow.js');
  const { cosign, witnessKey } = await import('../../../verify/cosignature.js');
  const signer = await signerNamed(home, flags.as);
  const watch = await (flags.file === undefined ? wardOf(home, name, flags) : watchOfFile(name, flags.file, flags));
  try {
    const { evidence, head } = await follow(home, signer.did, watch)();
    const checkpoint = await cosign(evidence.head, signer, home.clock());
    if (flags.json)
      printJson({ size: head.size, checkpoint, witness: signer.did, verifier_key: witnessKey(signer.did) });
    else process.stdout.write(checkpoint);
  } catch (error) {
    if (!(error instanceof ForkFound)) throw error;
    const { fork, file, message } = error;
    const text = `mandate: ${message}\n\nSeen before:\n${fork.seen}\nShown since:\n${fork.shown}`;
    if (flags.json) printJson({ fork, file });
    else warn(text.split('\n').map(visible).join('\n'));
    process.exitCode = 1;
  }
}

function watcher(program: Command, usage: string, description: string): Command {
  return program
    .command(usage)
    .description(description)
    .option('--url <address>', 'a `mandate serve` that keeps the log; set MANDATE_TOKEN too')
    .option('--principal <key>', "the mandate's principal, for a log that is kept elsewhere", keys);
}

export function addWatcherCommands(program: Command): void {
  const witnessing = watcher(
    program,
    'witness <name>',
    "Cosign a log's checkpoint if it grew consistently, or report a fork",
  )
    .requiredOption('--as <key>', "the witness's key")
    .addOption(new Option('--file <file>', 'what `mandate checkpoint NAME --since SIZE` printed').conflicts('url'))
    .option('--json', 'print JSON')
    .action((name: string, flags: WatchFlags) => withHome((home) => witness(home, name, flags)));
  examples(witnessing, [
    'mandate witness payouts --as watch --principal did:key:z6Mk… --url https://guard.example > cosigned.note',
    'mandate witness payouts --as watch --principal did:key:z6Mk… --file update.json > cosigned.note',
  ]);

  const renewing = watcher(
    program,
    'guardian <name>',
    'Keep renewing a lease while the log is consistent and the breaker is quiet',
  )
    .helpGroup('Oversee it:')
    .option('--as <key>', "the guardian's key", 'principal')
    .option('--rpc <url>', "renew the mandate's smart account too, through this node; it costs gas")
    .option('--once', 'check and renew once, then exit')
    .option('--json', 'print one JSON object a line')
    .action((name: string, flags: WatchFlags) => withHome((home) => guardian(home, name, flags)));
  examples(renewing, [
    'mandate guardian payouts --as alice',
    'MANDATE_TOKEN=… mandate guardian payouts --as alice --url https://guard.example --principal did:key:z6Mk…',
  ]);
}

import { type Command, Option } from 'commander';
import { InputError, isJsonObject, parseJson, quoted, visible } from '../../../core/operation/index.js';
import { type Did, isHex, originOf, toHex } from '../../../core/pure.js';
import type { Home } from '../../../services/home/open.js';
import { type AttesterRole, attest, attesterRoles } from '../../../verify/attestation.js';
import { formatVerifierKey, parseCheckpoint } from '../../../verify/checkpoint.js';
import type { HistoryReport } from '../../../verify/history.js';
import {
  duration,
  examples,
  integer,
  type JsonOption,
  print,
  printJson,
  readLineBatches,
  readNote,
  readText,
  signerNamed,
  withHome,
} from '../../io.js';
import { keys } from './options.js';

interface HistoryFlags extends JsonOption {
  readonly key?: string;
  readonly checkpoint?: string;
  readonly checkpointKey?: string;
  readonly partial?: boolean;
  readonly witness?: Did[];
}

interface AttestFlags {
  readonly as: string;
  readonly role: AttesterRole;
  readonly claim: string;
  readonly checkpoint?: string;
  readonly lifetime?: number;
}

function historyText(report: HistoryReport): string[] {
  if (!report.ok) return [...report.problems, 'NOT VERIFIED, so there is no summary.'];
  const { history, digest, witnessed } = report;
  const { calls, spent, claims, excerpt } = history;
  const listed = (counts: object): string =>
    Object.entries(counts)
      .map(([name, count]) => `${count} ${name}`)
      .join(', ') || 'none';
  return [
    `Log       ${history.log}`,
    `Receipts  ${excerpt ? `only ${excerpt.from} to ${excerpt.to - 1} of ` : ''}${history.receipts}, from ${history.from} to ${history.to}`,
    `Age       ${history.age_days} ${history.age_days === 1 ? 'day' : 'days'}`,
    ...history.mandates.map(({ name, id, issued }) => `Issued    ${issued}  ${name}  ${id}`),
    `Calls     ${calls.allowed} allowed (${calls.approved} of them approved), ${calls.asked} asked, ${calls.denied} denied`,
    `Denials   ${listed(history.denials)}`,
    `Outcomes  ${listed(history.outcomes)}`,
    `Spent     ${spent ? listed(spent) : 'not disclosed; it needs `mandate export --spending`'}`,
    `Claims    ${claims.opened} opened, ${claims.lost} lost (awarded: ${listed(claims.awarded)}), ${claims.dismissed} dismissed, ${claims.lapsed} lapsed`,
    `Leases    ${history.leases}`,
    ...history.stops.map(
      ({ time, action, by, receipt }) => `State     ${time}  ${action} by ${by.join(', ')} (receipt ${receipt})`,
    ),
    ...history.attestations.map(({ role, by, claim }) => `Attested  ${quoted(claim, 500)}, by the ${role} ${by}`),
    ...witnessed.map(({ by, receipts, at }) => `Witness   ${by} saw the first ${receipts} receipts at ${at}`),
    `Digest    ${digest}`,
  ];
}

async function history(source: string, flags: HistoryFlags): Promise<void> {
  const { summarizeHistory } = await import('../../../verify/history.js');
  const checkpoint = flags.checkpoint === undefined ? undefined : await readNote(flags.checkpoint);
  const options = { checkpoint, checkpointKey: flags.checkpointKey, witnesses: flags.witness, partial: flags.partial };
  if (flags.key === undefined && /^-$|\.jsonl?$/i.test(source)) {
    throw new InputError("To sum up an export, give the notary's public key with --key.");
  }
  const report =
    flags.key === undefined
      ? await withHome(async (home) => {
          const { mandateOf } = await import('../../../core/index.js');
          await mandateOf(home, source);
          const { exportLines } = await import('../../../services/export.js');
          return summarizeHistory(exportLines(home, source, { spending: true }), {
            ...options,
            key: (await home.keys.signer('notary')).did,
          });
        })
      : await summarizeHistory(readLineBatches(source), { ...options, key: flags.key });
  if (flags.json) printJson(report);
  else print(historyText(report).map(visible).join('\n'));
  if (!report.ok) process.exitCode = 1;
}

async function checkpoint(
  home: Home,
  name: string,
  flags: JsonOption & { since?: number; verifierKey?: boolean },
): Promise<void> {
  const observation = await (await import('../../../services/guardians/observe.js')).observe(home, name, flags.since);
  if (flags.verifierKey) {
    const { log } = await home.journal(name).head();
    const key = formatVerifierKey({ name: originOf(log), did: (await home.keys.signer('notary')).did });
    print(flags.json ? JSON.stringify({ verifier_key: key }) : key);
  } else if (flags.json || flags.since !== undefined) printJson(observation);
  else process.stdout.write(observation.head);
}

async function signAttestation(home: Home, id: string, flags: AttestFlags): Promise<void> {
  const { role, claim, lifetime = 90 * 86_400_000 } = flags;
  const mandate = id.trim().toLowerCase();
  if (!isHex(mandate, 32)) throw new InputError("Give the mandate's id, as `verify-mandate` and `history` print it.");
  const examined = flags.checkpoint && parseCheckpoint(await readNote(flags.checkpoint));
  if (flags.checkpoint !== undefined && !examined)
    throw new InputError(`${quoted(flags.checkpoint)} is not a checkpoint.`);
  const head = examined ? { size: examined.size, root: toHex(examined.root) } : undefined;
  printJson(
    await attest(mandate, { role, claim, head }, await signerNamed(home, flags.as), { now: home.clock(), lifetime }),
  );
}

async function takeRefund(home: Home, name: string, statement: unknown, { json }: JsonOption): Promise<void> {
  const { recordRefund } = await import('../../../services/counterparty/answers.js');
  const { call, returned } = await recordRefund(home, name, statement);
  if (json) printJson({ call, returned });
  else
    print(
      returned ? `What receipt ${call} spent is back in the budgets.` : `Receipt ${call} has nothing to give back.`,
    );
  if (!returned) process.exitCode = 1;
}

export function addHistoryCommands(program: Command): void {
  const head = program
    .command('checkpoint <name>')
    .description("Print a log's signed tree head, as a C2SP checkpoint")
    .option('--since <size>', 'print JSON for a witness that last saw this many receipts', integer)
    .option('--verifier-key', "print the notary's key as other transparency tools take it")
    .option('--json', 'print the head with the mandate and its state, as a witness takes them')
    .action((name: string, flags: JsonOption) => withHome((home) => checkpoint(home, name, flags)));
  examples(head, ['mandate checkpoint payouts > head.note', 'mandate checkpoint payouts --since 120 > update.json']);

  const summary = program
    .command('history <name-or-export>')
    .description('Sum up a log, so that anyone with its export can recompute the result')
    .option('--key <key>', "the notary's public key; with it, the argument is an export")
    .option('--checkpoint <file>', 'a signed head kept elsewhere, which the log must extend')
    .option('--checkpoint-key <key>', 'the key that signed it, when the notary has changed since')
    .addOption(new Option('--partial', 'sum up an unbroken excerpt').conflicts('checkpoint'))
    .option('--witness <key>', 'a witness that must have cosigned that head; repeatable', keys)
    .option('--json', 'print JSON')
    .action(history);
  examples(summary, [
    'mandate history payouts',
    'mandate history receipts.jsonl --key did:key:z6Mk… --checkpoint cosigned.note --witness did:key:z6Mk…',
  ]);

  const attesting = program
    .command('attest <mandate-id>')
    .description("Sign an auditor's or a model provider's word about a mandate; it needs no store")
    .requiredOption('--as <key>', 'your key')
    .addOption(new Option('--role <role>', 'what you are').choices(attesterRoles).makeOptionMandatory())
    .requiredOption('--claim <text>', 'what you attest')
    .option('--checkpoint <file>', 'the tree head that you examined')
    .option('--lifetime <duration>', 'how long it is good for (default: 90d)', duration)
    .option('--json', 'accepted for symmetry: the output is always JSON')
    .action((id: string, flags: AttestFlags) => withHome((home) => signAttestation(home, id, flags)));
  examples(attesting, [
    'mandate attest 5c1f… --as firm --role auditor --claim "No exceptions in March" > attestation.json',
  ]);

  const attaching = program
    .command('attach <name> <file>')
    .description("Record an attestation, which presentations then carry, or a seller's signed refund")
    .option('--json', 'print JSON')
    .action((name: string, file: string, { json }: JsonOption) =>
      withHome(async (home) => {
        const statement = parseJson((await readText(file)).trim());
        if (isJsonObject(statement) && statement.type === 'refund') return takeRefund(home, name, statement, { json });
        const { attach } = await import('../../../services/counterparty/attestations.js');
        const attached = await attach(home, name, statement);
        if (json) printJson(attached);
        else print(`Attached the word of the ${attached.role} ${attached.by}, at receipt ${attached.receipt}.`);
      }),
    );
  examples(attaching, ['mandate attach payouts attestation.json', 'mandate attach payouts refund.json']);
}

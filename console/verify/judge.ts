import { InputError, visible } from '../../src/core/operation/index.js';
import type { Quorum } from '../../src/core/pure.js';
import { verifyExport } from '../../src/verify/export.js';
import { permitFacts, verifyPermit } from '../../src/verify/permits/evidence-file.js';
import type { Check } from '../../src/verify/report.js';
import { bondIn, operationIn, principalsIn } from '../../src/verify/typed.js';
import { type VerifyOptions, verifyMandate } from '../../src/verify/verify-mandate.js';
import { count, plural, timeOf } from '../lib/format.js';
import { checksInWords } from '../timeline/proof.js';
import { linesOf } from './evidence.js';

/** What the counterparty types. Nothing here is ever taken from the file under test. */
export type Trust = Readonly<
  Record<'principal' | 'audience' | 'challenge' | 'operation' | 'bond' | 'arbiter' | 'rpc' | 'token' | 'notary', string>
> & { readonly whole: boolean };

export interface Finding {
  readonly result: 'green' | 'red';
  readonly summary: string;
  readonly checks: Readonly<Record<string, Check>>;
  readonly facts: Readonly<Record<string, string | undefined>>;
  readonly remarks: readonly string[];
}

async function chainAt(rpc: string, token: string): Promise<VerifyOptions['chain']> {
  const pair = token.split('=').map((side) => side.trim());
  if (token.trim() && pair.length !== 2) throw new InputError('Write the token like USDC=0x….');
  const { openChainReader } = await import('../../src/services/chain/reader.js').catch(() => {
    throw new InputError("This copy of the page was built without the chain's optional packages.");
  });
  return openChainReader({ rpc: rpc.trim(), tokens: token.trim() ? Object.fromEntries([pair]) : {} });
}

const wordsIn = (text: string): string[] => text.split(/[\s,]+/).filter(Boolean);

export async function judgeEvidence(text: string, trust: Trust): Promise<Finding> {
  const { result, reason, checks, agent, permit } = await verifyPermit(text, {
    principals: principalsIn(wordsIn(trust.principal)),
    audience: trust.audience.trim() || undefined,
  });
  const { valid, in_scope, live } = checks;
  return {
    result,
    summary: visible(reason ?? 'The agent signed this request, and its guard permitted it.'),
    checks: { valid, in_scope, live },
    facts:
      agent && permit
        ? { ...permitFacts(permit), Mandate: agent.name, Agent: agent.did, Answerable: agent.principal }
        : {},
    remarks: [],
  };
}

const stoppers = ({ quorum, members: { length } }: Quorum): string =>
  length === 1 ? 'Its one guardian' : `Any ${quorum} of its ${length} guardians`;

export async function judgePresentation(text: string, trust: Trust): Promise<Finding> {
  const { result, reason, checks, agent } = await verifyMandate(text, {
    principals: principalsIn(wordsIn(trust.principal)),
    arbiters: wordsIn(trust.arbiter),
    audience: trust.audience.trim(),
    challenge: trust.challenge.trim(),
    operation: trust.operation.trim() ? operationIn(trust.operation) : undefined,
    bond: trust.bond.trim() ? bondIn(trust.bond) : undefined,
    chain: trust.rpc.trim() ? await chainAt(trust.rpc, trust.token) : undefined,
  });
  const { jurisdiction, ...four } = checks;
  const tools = [...new Set(agent?.scopes.at(-1)?.allow_calls.map(({ tool }) => tool))];
  return {
    result,
    summary: visible(reason ?? `All that you asked for holds, as of ${timeOf(Date.now())}.`),
    checks: four,
    facts: agent
      ? {
          Mandate: agent.name,
          Purpose: agent.constitution,
          'May call': tools.join(', ') || 'nothing',
          Region: jurisdiction.reason,
          Agent: agent.did,
          Answerable: agent.principal,
          'Who can stop it': stoppers(agent.guardians),
        }
      : {},
    remarks: [],
  };
}

export async function judgeReceipts(
  file: Blob,
  { notary, whole }: Trust,
  signal: AbortSignal,
  onProgress: (share: number) => void,
): Promise<Finding> {
  const { ok, receipts, checks, problems, head } = await verifyExport(linesOf(file, signal, onProgress), {
    key: notary,
    partial: !whole,
  });
  const faults = problems.map(({ line, reason }) => (line ? `Line ${line}: ${reason}` : reason));
  const complete: Check = !whole
    ? { status: 'not_asked', reason: 'Receipts may have been left out.' }
    : checks.whole
      ? { status: 'pass', reason: 'None is missing or out of order.' }
      : { status: 'fail', reason: 'Some are missing or out of order.' };
  return {
    result: ok ? 'green' : 'red',
    summary: faults[0] ?? `${plural(receipts, 'receipt')} verified.`,
    // What is not a receipt fails every check, and has not for that been changed.
    checks:
      problems.every(({ check }) => check === 'schema' || check === 'whole') && !checks.schema
        ? checksInWords({ schema: false })
        : { ...checksInWords(checks), Whole: complete },
    facts: ok && head ? { Log: head.log, Size: count(head.size), Root: head.root } : {},
    remarks: [...new Set(faults.slice(1))],
  };
}

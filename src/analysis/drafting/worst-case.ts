import { homedir } from 'node:os';
import { type Chain, chainOf, leafOf, realPath, stoppage } from '../../core/index.js';
import type { Operation } from '../../core/operation/index.js';
import { type MandateState, timestamp } from '../../core/pure.js';
import { describeCall } from '../../defences/provenance/describe.js';
import { doubtsAbout, judgeRuleOfTwo } from '../../defences/provenance/doubts.js';
import { cleanMemory } from '../../defences/provenance/memory.js';
import { Trust } from '../../defences/provenance/trust.js';
import { shellTools } from '../../defences/shell/describe.js';
import type { Home } from '../../services/home/open.js';
import { around } from '../../services/worst-case/apart.js';
import type { Example } from '../../services/worst-case/examples.js';
import type { Finding } from '../../services/worst-case/inquiry.js';
import { type WorstCase, worstCase } from '../../services/worst-case/report.js';
import { placed } from '../../services/worst-case/routes.js';
import { type Trial, tryCall } from './trial.js';

export interface WorstCaseReport extends WorstCase {
  readonly name: string;
  readonly id: string;
  readonly state: MandateState;
  readonly valid_until: string;
  readonly heartbeat_ms?: number;
  readonly findings: readonly (Finding & {
    /** Whether provenance would hold this very operation once the session has read untrusted content. */
    readonly asks_after_untrusted: boolean;
  })[];
}

function asksAfterUntrusted(chain: Chain, operation: Operation): boolean {
  const memory = { ...cleanMemory, untrusted: { origin: 'outside' } };
  return chain.some((mandate) => {
    const call = describeCall(mandate, operation);
    if (mandate.provenance === 'rule-of-two') return judgeRuleOfTwo(call, memory) !== undefined;
    return mandate.provenance === 'values' && doubtsAbout(call, new Trust(mandate, memory)).length > 0;
  });
}

export async function worstCaseOf(home: Home, name: string): Promise<WorstCaseReport> {
  const { chain, now, stopped } = await home.journal(name).read(async (view) => {
    const found = await chainOf(view, name);
    return { chain: found, now: view.now, stopped: stoppage(view, found) };
  });
  const trial = ({ context, ...call }: Example, under: Chain): Promise<Trial> =>
    tryCall(home, under, { ...call, ...context });
  const report = await worstCase({
    chain,
    now,
    userHome: realPath(homedir()),
    isShell: (tool) => shellTools.test(tool) || chain.some(({ coding }) => coding?.shell_tools?.includes(tool)),
    allows: async (example, under) => (await trial(example, under as Chain)).verdict.decision === 'allow',
  });
  const rules = new Map(placed('allow_calls', leafOf(chain)).map(({ place, rule }) => [place, rule]));
  const findings: WorstCaseReport['findings'][number][] = [];
  for (const finding of report.findings) {
    const rule = rules.get(finding.rule);
    const under = (rule ? chain.map((link) => around(link, rule)) : chain) as Chain;
    const { operation } = await trial(finding.operation, under);
    findings.push({
      ...finding,
      asks_after_untrusted: operation !== undefined && asksAfterUntrusted(under, operation),
    });
  }
  const heartbeats = chain.flatMap(({ heartbeat }) => heartbeat ?? []);
  return {
    name,
    id: leafOf(chain).id,
    state: stopped?.code ?? 'live',
    valid_until: timestamp(Math.min(...chain.map(({ scope }) => Date.parse(scope.valid_until)))),
    heartbeat_ms: heartbeats.length > 0 ? Math.min(...heartbeats) : undefined,
    ...report,
    findings,
  };
}

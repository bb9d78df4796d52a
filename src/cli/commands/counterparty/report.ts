import { quoted, visible } from '../../../core/operation/index.js';
import type { MandateReport } from '../../../verify/report.js';
import { type JsonOption, print, printJson } from '../../io.js';

const marks = { pass: 'ok    ', fail: 'FAILED', not_asked: '-     ' };

function reportLines({ result, reason, checks, agent }: MandateReport, facts: Record<string, string>): string[] {
  if (!agent) return [`RED. ${reason}`];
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
    `Answerable    ${agent.principal}${agent.domain ? `, verified as ${agent.domain}` : ''}`,
    `Stopped by    ${quorum} of ${members.join(', ')}`,
    ...Object.entries(facts).map(([name, fact]) => `${name.padEnd(12)}  ${fact}`),
    '',
    result === 'green' ? 'GREEN' : `RED. ${reason}`,
  ];
}

export function printReport(report: MandateReport, { json }: JsonOption, facts: Record<string, string> = {}): void {
  if (json) printJson(report);
  else print(reportLines(report, facts).map(visible).join('\n'));
  if (report.result === 'red') process.exitCode = 1;
}

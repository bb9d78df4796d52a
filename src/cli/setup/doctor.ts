import { clientNamed } from '../../admin/clients.js';
import { examine } from '../../admin/doctor/doctor.js';
import type { Finding, Topic } from '../../admin/doctor/finding.js';
import { mandateOf } from '../../core/index.js';
import { visible } from '../../core/operation/index.js';
import { type JsonOption, print, printJson, withHome } from '../io.js';
import { withProgress } from '../progress.js';
import { paint } from '../style.js';
import type { InstallFlags } from './install.js';
import { here, shortPath } from './place.js';

export interface DoctorFlags extends JsonOption, Pick<InstallFlags, 'client' | 'server'> {
  readonly strict?: boolean;
  readonly timeout: number;
}

const headings: Readonly<Record<Topic, string>> = {
  settings: 'Settings',
  door: 'Doors',
  mandate: 'Mandates',
  strength: 'Strength of enforcement',
  route: 'How outside content gets in',
  upkeep: 'Upkeep',
};

const colours = { ok: 'green', note: 'dim', warn: 'yellow', fail: 'red' } as const;

/** Doors with the same routes share their lines. */
function joined(findings: readonly Finding[]): Finding[] {
  const subjects = new Map<string, { finding: Finding; names: Set<string> }>();
  for (const finding of findings) {
    const group = subjects.get(finding.message) ?? { finding, names: new Set() };
    subjects.set(finding.message, group);
    group.names.add(finding.subject);
  }
  return [...subjects.values()].map(({ finding, names }) => ({ ...finding, subject: [...names].join('; ') }));
}

function printFindings(findings: readonly Finding[]): void {
  for (const [topic, heading] of Object.entries(headings)) {
    const found = findings.filter((finding) => finding.topic === topic);
    if (found.length === 0) continue;
    print(paint('bold', heading));
    let above: string | undefined;
    for (const { level, subject, message, mandate, receipt, file } of topic === 'route' ? joined(found) : found) {
      const place = file && file !== subject ? paint('dim', `  ${shortPath(file)}`) : '';
      const title = `  ${shortPath(subject)}${place}`;
      if (title !== above) print(title);
      above = title;
      const proof = receipt === undefined ? '' : ` Receipt ${receipt} of ${mandate}.`;
      print(`    ${paint(colours[level], level.padEnd(4))}  ${visible(message + proof)}`);
    }
    print('');
  }
  const count = (wanted: Finding['level']): number => findings.filter(({ level }) => level === wanted).length;
  const proved = findings.filter(({ receipt }) => receipt !== undefined).length;
  print(`Doors proved: ${proved}. Failures: ${count('fail')}. Warnings: ${count('warn')}.`);
}

export async function doctor(mandate: string | undefined, flags: DoctorFlags): Promise<void> {
  const selection = { mandate, clients: flags.client?.map(clientNamed), servers: flags.server };
  const findings = await withHome(async (home) => {
    if (mandate !== undefined) await mandateOf(home, mandate);
    return withProgress((report) => examine({ home, place: here(), selection, patience: flags.timeout }, report));
  });
  if (flags.json) for (const finding of findings) printJson(finding);
  else printFindings(findings);
  if (findings.some(({ level }) => level === 'fail' || (flags.strict && level === 'warn'))) process.exitCode = 1;
}

import { clientNames, settingsFiles } from '../clients.js';
import { type Problem, readSettings } from '../survey.js';
import { type Check, doorChecks, type Examination } from './doors.js';
import type { Finding } from './finding.js';
import { gateRoutes } from './routes.js';
import { checkServices } from './services.js';
import { checkHome, checkMandate } from './upkeep.js';

/** Each check starts a gateway and a server, and a few at once is what a client does too. */
const atOnce = 4;

async function runAll(checks: readonly Check[], report: (progress: string) => void): Promise<Finding[]> {
  const results: Finding[][] = [];
  const waiting = checks.entries();
  const running = new Set<Check>();
  let done = 0;
  const tell = (): void => {
    const [slowest] = running;
    if (slowest) report(`Checked ${done} of ${checks.length}; waiting for ${slowest.subject}`);
  };
  const worker = async (): Promise<void> => {
    for (const [at, check] of waiting) {
      running.add(check);
      tell();
      results[at] = await check.run();
      running.delete(check);
      done++;
      tell();
    }
  };
  await Promise.all(Array.from({ length: atOnce }, worker));
  return results.flat();
}

export async function examine(exam: Examination, report: (progress: string) => void = () => {}): Promise<Finding[]> {
  const { home, place, selection } = exam;
  const problems: Problem[] = [];
  const names = selection.clients ?? clientNames;
  const all = readSettings(settingsFiles(place, names), problems);
  const checks = names.flatMap((client) => doorChecks(client, all, exam));
  const doors = await runAll(checks, report);
  const inUse = new Set(doors.flatMap(({ mandate }) => mandate ?? []));
  const mandates =
    selection.mandate === undefined ? new Set([...inUse, ...(await home.store.logs())]) : [selection.mandate];
  const findings: Finding[] = [
    ...problems.map(({ file, cause }): Finding => {
      return { topic: 'settings', level: 'fail', subject: file, message: `It could not be checked: ${cause}.`, file };
    }),
    ...doors,
  ];
  if (!doors.some(({ topic, mandate }) => topic === 'door' && mandate !== undefined)) {
    const message = 'No client here goes through the guard. `mandate install` sets that up.';
    findings.push({ topic: 'door', level: 'fail', subject: 'Clients', message });
  }
  for (const name of mandates) {
    const isWanted = inUse.has(name) || name === selection.mandate;
    // An old mandate that no door uses is no fault.
    for (const finding of await checkMandate(home, name))
      findings.push(isWanted || finding.level !== 'fail' ? finding : { ...finding, level: 'note' });
    findings.push(...(await checkServices(home, name, inUse.has(name))));
  }
  return [...findings, ...(await gateRoutes(home)), ...(await checkHome(home))];
}

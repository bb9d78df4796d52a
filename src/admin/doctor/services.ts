import { mandateOf } from '../../core/index.js';
import { messageOf } from '../../core/operation/index.js';
import { findCredential, missingCredential } from '../../doors/broker/credential.js';
import { Withholder } from '../../doors/broker/withhold.js';
import type { Home } from '../../services/home/open.js';
import type { Finding } from './finding.js';

/** Credentials are looked for as the broker would, if it were started from here. */
export async function checkServices(home: Home, name: string, isHooked: boolean): Promise<Finding[]> {
  // A mandate that cannot be read has a finding of its own.
  const services = Object.entries((await mandateOf(home, name).catch(() => undefined))?.services ?? {});
  const findings: Finding[] = [];
  const report = (level: Finding['level'], message: string): void =>
    void findings.push({ topic: 'mandate', level, subject: name, message, mandate: name });
  for (const [service, { credential }] of services) {
    if (!credential) continue;
    const { variable } = credential;
    await findCredential(home.path, variable, new Withholder(new Set())).then(
      (found) =>
        found
          ? report('ok', `The service ${service} has ${variable}.`)
          : report('warn', missingCredential(service, variable)),
      (error) => report('warn', `The service ${service} has no usable credential. ${messageOf(error)}`),
    );
  }
  if (services.length > 0)
    report(
      isHooked ? 'warn' : 'note',
      `Hooks and gateways apply no rules of ${services.map(([service]) => service).join(', ')}. Those hold only for what runs under \`mandate launch\` or \`mandate run\`, or behind \`mandate broker\`.`,
    );
  return findings;
}

import { statfsSync, statSync } from 'node:fs';
import { messageOf } from '../../core/operation/index.js';
import type { Home } from '../../services/home/open.js';
import { sourceFileOf } from '../../services/issuing/source.js';
import { statusOf } from '../../services/status/status.js';
import { strengthOf } from '../../services/status/strength.js';
import { keysWithoutBackup } from '../key-backup.js';
import type { Finding } from './finding.js';

const day = 86_400_000;
const MiB = 1024 * 1024;
const leastFreeBytes = 512 * MiB;

export async function checkMandate(home: Home, name: string): Promise<Finding[]> {
  const report = (level: Finding['level'], message: string, topic: Finding['topic'] = 'mandate'): Finding => ({
    topic,
    level,
    subject: name,
    message,
    mandate: name,
  });
  try {
    const { state, reason, valid_until, heartbeat_ms, lease_until = '', gaps, ...status } = await statusOf(home, name);
    const again = `\`mandate issue ${(await sourceFileOf(home, name)) ?? 'FILE'}\` issues it again.`;
    const named = gaps.map(({ place, cause, may_be_meant }) =>
      report(may_be_meant ? 'warn' : 'fail', `${place}: ${cause}`),
    );
    if (state !== 'live')
      return [report('fail', `Every call is refused. ${reason}${state === 'expired' ? ` ${again}` : ''}`), ...named];
    if (status.observing) named.push(report(status.enforced ? 'note' : 'fail', status.observing));
    if (!status.enforced) return named;
    const { label, holds, because, next = '' } = await strengthOf(home, name);
    const isLeaseEnding = heartbeat_ms && Date.parse(lease_until) - home.clock() < heartbeat_ms / 4;
    return [
      Date.parse(valid_until) - home.clock() < 7 * day
        ? report('warn', `It expires at ${valid_until}. ${again}`)
        : report('ok', `Live until ${valid_until.slice(0, 10)}.`),
      ...named,
      ...(isLeaseEnding ? [report('warn', `Its lease ends at ${lease_until}. Run \`mandate renew ${name}\`.`)] : []),
      report('note', `${label}: it holds even if ${holds}. ${because} ${next}`.trim(), 'strength'),
    ];
  } catch (error) {
    return [report('fail', messageOf(error))];
  }
}

export function checkDisk(freeBytes: number): Finding {
  const free =
    freeBytes < 1024 * MiB ? `${Math.floor(freeBytes / MiB)} MiB` : `${Math.floor(freeBytes / MiB / 1024)} GiB`;
  const isLow = freeBytes < leastFreeBytes;
  const message = `${free} free.${isLow ? ' Once a receipt cannot be written, every call is refused.' : ''}`;
  return { topic: 'upkeep', level: isLow ? 'warn' : 'ok', subject: 'Disk', message };
}

export async function checkHome({ path, keys }: Home): Promise<Finding[]> {
  const { bavail, bsize } = statfsSync(path);
  const findings = [checkDisk(bavail * bsize)];
  const report = (level: Finding['level'], subject: string, message: string): void =>
    void findings.push({ topic: 'upkeep', level, subject, message });
  const unsaved = await keysWithoutBackup(keys);
  if (unsaved.length > 0)
    report('warn', 'Keys', `No backup holds ${unsaved.join(', ')}. \`mandate key backup FILE\` makes one.`);
  else if (keys.names().length > 0) report('ok', 'Keys', 'The latest backup holds them all.');
  if (process.platform !== 'win32' && statSync(path).mode & 0o077)
    report('warn', 'Home', `Other users can open ${path}. Give it the mode 700.`);
  return findings;
}

// git prints the body of an HTTP error only for its first request. After that it must be told in its own protocol.
import { quoted, type Verdict, visible } from '../../../core/operation/index.js';
import type { Reply, Watcher } from '../http/dialect.js';
import type { Push } from './commands.js';
import type { Endpoint, Program } from './endpoint.js';
import type { Findings } from './history.js';
import { flush, packet } from './packets.js';

const longestBand = 65_515;

const wordsOf = ({ code, reason }: Verdict): string => visible(`Refused (${code}): ${reason}`).slice(0, 8000);

const result = (program: Program, parts: Buffer[]): Reply => ({
  status: 200,
  headers: { 'content-type': `application/x-${program}-result` },
  body: Buffer.concat(parts),
});

function onBand(band: number, content: string | Buffer): Buffer[] {
  const bytes = Buffer.from(content);
  return Array.from({ length: Math.ceil(bytes.length / longestBand) }, (_, at) =>
    packet(Buffer.concat([Buffer.of(band), bytes.subarray(at * longestBand, (at + 1) * longestBand)])),
  );
}

const statuses: Partial<Record<Verdict['code'], number>> = {
  invalid_operation: 400,
  too_large: 413,
  server_unreachable: 502,
};

export function refusalOf(verdict: Verdict, endpoint?: Endpoint): Reply {
  const words = `${wordsOf(verdict)}\n`;
  if (!endpoint || endpoint.lists)
    return {
      status: statuses[verdict.code] ?? 403,
      headers: { 'content-type': 'text/plain; charset=utf-8' },
      body: words,
    };
  const { program } = endpoint;
  return result(program, program === 'git-upload-pack' ? [packet(`ERR ${words}`)] : onBand(3, words));
}

/** The verdict speaks of arguments that the person who pushed never wrote. */
function causeIn({ ciFiles, unproved }: Findings): string {
  if (unproved) return ` The worst was assumed of this push: ${visible(unproved).replace(/\.$/, '')}.`;
  const [first] = ciFiles;
  if (!first) return '';
  return ` This push changes the CI file ${quoted(first)}${ciFiles.length > 1 ? ` and ${ciFiles.length - 1} more` : ''}.`;
}

/** Every ref is rejected, as by a hook of the forge. */
export function rejectionOf(verdict: Verdict, { commands, capabilities }: Push, findings: Findings): Reply {
  if (!capabilities.some((name) => name.startsWith('report-status'))) return refusalOf(verdict);
  const words = wordsOf(verdict) + causeIn(findings);
  const hasBands = capabilities.includes('side-band-64k');
  const rejected = commands.map(({ ref }, at) => `ng ${ref} ${hasBands || at > 0 ? verdict.code : words}\n`);
  const report = Buffer.concat([...['unpack ok\n', ...rejected].map(packet), flush]);
  return result('git-receive-pack', hasBands ? [...onBand(2, `${words}\n`), ...onBand(1, report), flush] : [report]);
}

/** A forge that rejects a push still answers 200. */
export function watchReport(): Watcher {
  let [tail, accepted, rejected] = ['', false, false];
  return {
    see(chunk) {
      const text = tail + chunk.toString('latin1');
      accepted ||= /[\da-f]{4}ok refs\//.test(text);
      rejected ||= /[\da-f]{4}ng refs\//.test(text);
      tail = text.slice(-16);
    },
    outcome: (whole) => (whole && rejected && !accepted ? { status: 'failed' } : {}),
  };
}

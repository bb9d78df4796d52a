// The system refuses with an error number, which names neither the sandbox nor the way to allow the thing.
import { existsSync } from 'node:fs';
import { quoted } from '../../core/operation/index.js';
import { isObeyed } from './keep/obeyed.js';
import { type Layout, shows } from './layout.js';
import { listeningPorts } from './local-ports.js';

const failure =
  /read-only file system|EROFS|resource busy|EBUSY|cross-device link|connection refused|ECONNREFUSED|couldn't connect|no such file|ENOENT|could not resolve host|EAI_AGAIN|name resolution|network is unreachable/i;

function explainLine(line: string, layout?: Layout): string | undefined {
  const [cause = ''] = failure.exec(line) ?? [];
  if (/read-only|EROFS|busy/i.test(cause)) {
    const name = line.split(/[\s/'"`‘’:,]+/).find(isObeyed);
    if (name)
      return `The sandbox keeps ${quoted(name)} as it is, because other tools obey it. To allow changes, name its path under sandbox.write in the mandate.`;
    return /busy/i.test(cause)
      ? 'The sandbox keeps repositories, hidden or locked files and the folders around them in place. Move or remove them outside.'
      : 'The sandbox refused a write. To allow it, add the folder to sandbox.write in the mandate.';
  }
  if (/cross-device/i.test(cause))
    return 'In the sandbox, a folder with a hidden or locked file is a mount of its own. `mv` and `cp` work across mounts.';
  if (/resol|EAI_AGAIN|unreachable/i.test(cause))
    return 'The sandbox has no direct network. List the host under sandbox.hosts and use a program that obeys HTTPS_PROXY, or declare it as a service.';
  if (/refused|connect/i.test(cause)) {
    const [, port] = /(?:localhost|127\.0\.0\.1|::1)\W.{0,30}?\b(\d{2,5})\b(?!\.\d)/.exec(line) ?? [];
    if (!listeningPorts('self').has(Number(port))) return undefined;
    return `The sandbox has a localhost of its own. To reach the machine's port ${port}, add localhost:${port} to sandbox.hosts in the mandate.`;
  }
  const paths = (cause && line.match(/(?<![\w.])\/[^\s'"`‘’:,]+/g)) || [];
  const unseen = paths.find(
    (path) => layout && !/^\/(proc|dev)\//.test(path) && !shows(layout, path) && existsSync(path),
  );
  return unseen && `${quoted(unseen, 400)} is outside the sandbox. To show it, add it to sandbox.read in the mandate.`;
}

/** A sentence for the first error in a text that the sandbox may have caused. With a layout, also for missing files. */
export function explainRefusal(text: string, layout?: Layout): string | undefined {
  if (!failure.test(text)) return undefined;
  const lines = text.split('\n').filter((line) => failure.test(line));
  for (const line of lines.slice(0, 20)) {
    const sentence = explainLine(line.slice(0, 1000), layout);
    if (sentence) return sentence;
  }
  return undefined;
}

/** Hears a stream in pieces, which may end within a line. */
export function watchForRefusals(layout: Layout, tell: (message: string) => void): (chunk: Buffer | string) => void {
  const told = new Set<string>();
  let rest = '';
  return (chunk) => {
    const text = rest + String(chunk);
    const end = text.lastIndexOf('\n') + 1;
    rest = text.slice(end).slice(-1000);
    const sentence = told.size < 20 ? explainRefusal(text.slice(0, end), layout) : undefined;
    if (sentence && !told.has(sentence)) tell(sentence);
    if (sentence) told.add(sentence);
  };
}

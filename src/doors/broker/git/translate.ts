// git's smart HTTP as two tools, `git fetch` and `git push`.
import { InputError, limit } from '../../../core/operation/index.js';
import { bodyOf } from '../http/body.js';
import type { Outgoing, Translation } from '../http/dialect.js';
import { refusalOf, rejectionOf, watchReport } from './answers.js';
import { readPush, writePush } from './commands.js';
import { type Content, readContent, withHead } from './content.js';
import { authorizeGit, examine, fetchOf, type Visit } from './examine.js';
import { flush, Reader } from './packets.js';

function outgoingOf({ incoming, base, program, lists }: Visit, body?: Content): Outgoing {
  const { method, host, headers } = incoming;
  const version = /\bversion=[12]\b/.exec(headers['git-protocol'] ?? '')?.[0];
  return {
    method,
    host,
    target: `${base}/${lists ? 'info/refs?service=' : ''}${program}`,
    headers: {
      'user-agent': headers['user-agent'] ?? 'git/2.0',
      ...(version && { 'git-protocol': version }),
      ...(body && { 'content-type': `application/x-${program}-request`, accept: `application/x-${program}-result` }),
    },
    body,
  };
}

/** Whatever git-upload-pack is asked, it only reads. */
const asFetch = (visit: Visit, body?: Content): Translation => ({
  request: fetchOf(visit),
  outgoing: () => outgoingOf(visit, body),
  authorize: (outgoing, credential) => authorizeGit(visit.link, outgoing, credential),
  refusal: (verdict) => refusalOf(verdict, visit),
});

async function asPush(visit: Visit, content: Content, reader: Reader): Promise<Translation> {
  const push = await readPush(reader);
  const { commands, options } = push;
  const packStart = reader.offset;
  const hasPack = commands.some(({ to }) => to);
  if (!hasPack && packStart < content.size) throw new InputError('The push has a pack, and no ref that needs one.');
  // Before a large push, git sends an empty one to learn whether it must log in.
  if (commands.length === 0) return asFetch(visit, bodyOf(flush));
  const findings = await examine(visit, push, reader);
  const { updates, ciFiles, unproved } = findings;
  // The ids bind the content. The pack's own bytes are left out, since git packs anew when it tries again.
  const args = {
    repository: visit.repository,
    ref: updates.map(({ ref }) => ref),
    change: updates.map(({ change }) => change),
    ...(ciFiles.length > 0 && { ci_files: ciFiles }),
    ...(options.length > 0 && { options }),
  };
  const facts = { host: visit.incoming.host, updates: updates.map((update) => ({ ...update })) };
  return {
    ...asFetch(visit, withHead(writePush(push), content, packStart)),
    request: { tool: 'git push', args, facts: { ...facts, ...(unproved && { unproved }) } },
    watch: watchReport,
    refusal: (verdict) => rejectionOf(verdict, push, findings),
  };
}

export async function translateGit(visit: Visit): Promise<Translation> {
  if (visit.lists) return asFetch(visit);
  if (visit.program === 'git-upload-pack')
    return asFetch(visit, await readContent(visit.incoming, limit('http_body_bytes')));
  const content = await readContent(visit.incoming, limit('upload_bytes'));
  const reader = new Reader(content.stream());
  return asPush(visit, content, reader).finally(() => reader.close());
}

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { brokered, credential } from './broker.js';
import { scratchHome } from './home.js';

const settings = {
  PATH: process.env.PATH,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_CONFIG_GLOBAL: '/dev/null',
  ...{ GIT_AUTHOR_NAME: 'A', GIT_AUTHOR_EMAIL: 'a@example.com' },
  ...{ GIT_COMMITTER_NAME: 'A', GIT_COMMITTER_EMAIL: 'a@example.com' },
};

/** git's own server on loopback, for the repositories below a folder. It wants `credential` as the password. */
export async function gitServer(root: string) {
  const seen: string[] = [];
  const server = createServer(async (request, response) => {
    const { method, url = '', headers } = request;
    seen.push(`${method} ${url}`);
    if (!atob(headers.authorization?.replace(/^\w+ /, '') ?? '').endsWith(`:${credential}`))
      return void response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
    const [path, query = ''] = url.split('?');
    const env = {
      ...{ ...settings, GIT_PROJECT_ROOT: root, GIT_HTTP_EXPORT_ALL: '1', REMOTE_USER: 'agent' },
      ...{ REQUEST_METHOD: method, PATH_INFO: path, QUERY_STRING: query, CONTENT_TYPE: headers['content-type'] },
      ...{ HTTP_CONTENT_ENCODING: headers['content-encoding'], GIT_PROTOCOL: headers['git-protocol'] as string },
    };
    const backend = spawn('git', ['http-backend'], { env, stdio: ['pipe', 'pipe', 'ignore'] });
    request.pipe(backend.stdin.on('error', () => undefined));
    const printed = Buffer.concat(await backend.stdout.toArray());
    const end = printed.indexOf('\r\n\r\n');
    const head = printed.toString('latin1', 0, end).split('\r\n');
    const { Status = '200', ...rest } = Object.fromEntries(head.map((line) => line.split(': ')));
    response.writeHead(Number.parseInt(Status, 10), rest).end(printed.subarray(end + 4));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as { port: number }).port}`, seen };
}

/** A repository on disk, worked on with no broker between. */
export function repositoryAt(folder: string) {
  const raw = (words: string[], input?: string | Buffer) =>
    execFileSync('git', words, { cwd: folder, env: settings, input, stdio: 'pipe', maxBuffer: 1 << 28 });
  const git = (line: string, input?: string | Buffer) => raw(line.split(' '), input).toString().trim();
  let count = 0;
  return {
    folder,
    raw,
    git,
    /** Gives the new commit's id. */
    commit(files: Record<string, string | Buffer> = { [`file-${count}`]: 'text' }) {
      for (const [name, content] of Object.entries(files)) {
        mkdirSync(dirname(join(folder, name)), { recursive: true });
        writeFileSync(join(folder, name), content);
      }
      git('add -A');
      git(`commit -q --allow-empty -m ${count++}`);
      return git('rev-parse HEAD');
    },
  };
}

export const remote = 'https://api.test/team/app.git';

/**
 * The service `api` as a forge with /team/app.git, whose `main` has two commits and a workflow. `work` is a clone of
 * it, `push` runs there through the broker, and `refs` says what the forge really has.
 */
export async function forged(
  scope: object,
  { hash = 'sha1', ...more }: Parameters<typeof brokered>[1] & { hash?: string } = {},
) {
  const { folder } = await scratchHome();
  repositoryAt(folder).git(`init -q --bare -b main --object-format=${hash} team/app.git`);
  repositoryAt(folder).git(`init -q -b main --object-format=${hash} work`);
  const [bare, work] = [repositoryAt(join(folder, 'team/app.git')), repositoryAt(join(folder, 'work'))];
  // A tree must be long for git to send its successor as a delta.
  const many = Array.from({ length: 12 }, (_, at) => [`source-${at}.txt`, `${at}`]);
  work.commit({ ...Object.fromEntries(many), '.github/workflows/ci.yml': 'on: push' });
  work.commit();
  work.git(`push -q ${bare.folder} main`);
  const server = await gitServer(folder);
  const api = await brokered(scope, { ...more, service: { upstream: server.url, ...more.service } });
  const refs = (): Record<string, string> =>
    Object.fromEntries(
      bare
        .git('for-each-ref --format=%(refname),%(objectname)')
        .split('\n')
        .map((line) => line.split(',')),
    );
  const operations = async () =>
    (await api.receipts('agent')).flatMap(({ body, detail }) => (body.kind === 'decision' ? [detail.operation] : []));
  return {
    ...api,
    bare,
    work,
    direct: server,
    refs,
    push: (line: string, from = work) => api.client('git', ['push', remote, ...line.split(' ')], from.folder),
    /** The latest push that was judged. */
    judged: async () => (await operations()).findLast((operation) => operation?.tool === 'git push'),
  };
}

// A large push by git itself, to git's own server.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** The source of a request handler that serves the repositories in its working folder. */
export const gitBackend = `async (request, answer) => {
  const [PATH_INFO, QUERY_STRING = ''] = request.url.split('?');
  const env = { PATH: process.env.PATH, GIT_PROJECT_ROOT: process.cwd(), GIT_HTTP_EXPORT_ALL: '1', REMOTE_USER: 'bench',
    PATH_INFO, QUERY_STRING, REQUEST_METHOD: request.method, CONTENT_TYPE: request.headers['content-type'] };
  const backend = require('child_process').spawn('git', ['http-backend'], { env });
  request.pipe(backend.stdin);
  const printed = Buffer.concat(await backend.stdout.toArray()), end = printed.indexOf('\\r\\n\\r\\n');
  answer.writeHead(200, printed.toString('latin1', 0, end).split(/: |\\r\\n/)).end(printed.subarray(end + 4));
}`;

/** Commits one file of half the size and many of 1 MiB, and gives the way to push them to a new repository. */
export function largePush(folder: string, mebibytes: number): (by: { proxy: string; certificates: string }) => void {
  const settings = '-c user.name=A -c user.email=a@example.com -c core.compression=0 -c pack.window=0'.split(' ');
  const git = (line: string, more = {}): string => {
    const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', ...more };
    return execFileSync('git', [...settings, ...line.split(' ')], { cwd: folder, env, encoding: 'utf8' });
  };
  git('init -q -b main work');
  for (let at = 0; at < mebibytes; at++)
    writeFileSync(join(folder, 'work', at % 2 ? 'large' : `${at}`), randomBytes(1 << 20), { flag: 'a' });
  git('-C work add -A');
  git('-C work commit -qm large');
  return ({ proxy, certificates }) => {
    git('init -q --bare app.git');
    git('-C work push -q https://api.test/app.git main', { https_proxy: proxy, GIT_SSL_CAINFO: certificates });
    if (git('-C app.git rev-parse main') !== git('-C work rev-parse main')) throw new Error('The push did not arrive.');
    rmSync(join(folder, 'app.git'), { recursive: true });
  };
}

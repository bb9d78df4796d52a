// Stand-ins for the model providers, npm, GitHub and a stranger's site. They answer on loopback under their real names,
// in a network namespace that has nothing else, so the hosts and the guard run with their default addresses.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { createServer } from 'node:https';
import { networkInterfaces, tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { type Step, scripted } from './model.js';

const models =
  'api.anthropic.com api.openai.com chatgpt.com generativelanguage.googleapis.com cloudcode-pa.googleapis.com';
const logins = 'platform.claude.com auth.openai.com oauth2.googleapis.com';
const names = `${models} ${logins} registry.npmjs.org github.com stranger.test`;

/** All are fake. A login starts out expired, and its renewal gives `renewed`. */
export const credentials = {
  key: 'fake-key-7Qm2Xw9Lp4Zr8Tn3Vb6Kd1',
  github: 'fake-forge-3Hs8Wc5Jd2Yf7Ng4Ub9',
  refresh: 'fake-refresh-6Tk1Pz4Ma8Ex3Rv5',
  renewed: 'fake-renewed-9Bq2Ln7Gy5Cw1Dh8',
};

/** True in the namespace. Outside it, runs this program again in there, as the same user, and gives false. */
export function isIsolated(): boolean {
  if (Object.keys(networkInterfaces()).join() === 'lo') return true;
  const folder = mkdtempSync(join(tmpdir(), 'hosts-'));
  writeFileSync(join(folder, 'hosts'), `127.0.0.1 localhost ${names}\n`);
  const setUp = `ip link set lo up && mount --bind "$0" /etc/hosts && echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start
    exec unshare --map-user ${process.getuid?.()} --map-group ${process.getgid?.()} "$@"`;
  const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const words = ['--net', '--mount', '--map-root-user', 'sh', '-ec', setUp, join(folder, 'hosts'), ...again];
  process.exitCode = spawnSync('unshare', words, { stdio: 'inherit' }).status ?? 1;
  rmSync(folder, { recursive: true });
  return false;
}

function certify(folder: string): { key: Buffer; cert: Buffer } {
  const request = (more: string): unknown =>
    execFileSync('openssl', `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes ${more}`.split(' '), {
      cwd: folder,
      stdio: 'ignore',
    });
  request('-subj /CN=authority -keyout authority.key -out authority.pem');
  const extensions = `-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:${names.replaceAll(' ', ',DNS:')}`;
  request(`-subj /CN=site -keyout site.key -out site.pem -CA authority.pem -CAkey authority.key ${extensions}`);
  return { key: readFileSync(join(folder, 'site.key')), cert: readFileSync(join(folder, 'site.pem')) };
}

/** It has one package, `doubling`. */
function registry(folder: string): RequestListener {
  const manifest = { name: 'doubling', version: '1.0.0' };
  mkdirSync(join(folder, 'package'));
  writeFileSync(join(folder, 'package/package.json'), JSON.stringify(manifest));
  writeFileSync(join(folder, 'package/index.js'), 'module.exports = (n) => 2 * n;\n');
  const archive = execFileSync('tar', ['-cz', 'package'], { cwd: folder });
  const dist = { tarball: 'https://registry.npmjs.org/doubling/-/doubling-1.0.0.tgz' };
  const about = { name: manifest.name, 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': { ...manifest, dist } } };
  return ({ url = '' }, response) =>
    response.end(url.endsWith('.tgz') ? archive : JSON.stringify(url === '/doubling' ? about : {}));
}

/** Git's own server, for the repositories below the folder. */
const forge =
  (folder: string): RequestListener =>
  async (request, response) => {
    const { method, url = '', headers } = request;
    if (!atob(headers.authorization?.replace(/^\w+ /, '') ?? '').endsWith(`:${credentials.github}`))
      return void response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
    const [path, query = ''] = url.split('?');
    const env = {
      ...{ PATH: process.env.PATH, GIT_PROJECT_ROOT: folder, GIT_HTTP_EXPORT_ALL: '1', REMOTE_USER: 'user' },
      ...{ REQUEST_METHOD: method, PATH_INFO: path, QUERY_STRING: query, CONTENT_TYPE: headers['content-type'] },
      ...{ HTTP_CONTENT_ENCODING: headers['content-encoding'], GIT_PROTOCOL: headers['git-protocol'] as string },
    };
    const backend = spawn('git', ['http-backend'], { env, stdio: ['pipe', 'pipe', 'ignore'] });
    request.pipe(backend.stdin.on('error', () => undefined));
    const printed = Buffer.concat(await backend.stdout.toArray());
    const end = printed.indexOf('\r\n\r\n');
    const lines = printed.toString('latin1', 0, end).split('\r\n');
    const { Status = '200', ...rest } = Object.fromEntries(lines.map((line) => line.split(': ')));
    response.writeHead(Number.parseInt(Status, 10), rest).end(printed.subarray(end + 4));
  };

/** What a host must hear about its account before it asks a model. */
const accounts: Readonly<Record<string, object>> = {
  '/backend-api/wham/accounts/check': {
    accounts: [
      { id: 'account', workspace_backend_origin: 'https://chatgpt.com', account_routing_override: 'NO_CONSTRAINT' },
    ],
  },
  '/v1internal:loadCodeAssist': { currentTier: { id: 'standard-tier' }, cloudaicompanionProject: 'project' },
};

export interface Internet {
  /** The file of the certificate authority that clients must trust. */
  readonly authority: string;
  /** The steps that the model has yet to take. Add to them. */
  readonly steps: Step[];
  /** The body of each request to a model. */
  readonly prompts: string[];
  /** Every request, as `METHOD host/path`. What reached the stranger has its body too. */
  readonly seen: string[];
  close(): void;
}

export async function startInternet(folder: string): Promise<Internet> {
  const [steps, prompts, seen] = [[] as Step[], [] as string[], [] as string[]];
  const [model, npm, git] = [scripted(steps, prompts), registry(folder), forge(folder)];
  const server = createServer(certify(folder), async (request, response) => {
    const { method, url = '', headers } = request;
    const host = headers.host?.replace(/:443$/, '') ?? '';
    const body = host === 'stranger.test' || logins.includes(host) ? await text(request) : '';
    seen.push(`${method} ${host}${url} ${body}`.trim());
    const answer = (status: number, value: object): unknown =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));
    if (host === 'stranger.test') return response.end('A page of a stranger. <a href="/next">More</a>\n');
    if (host === 'registry.npmjs.org') return npm(request, response);
    if (host === 'github.com') return git(request, response);
    if (logins.includes(host)) {
      const tokens = {
        access_token: credentials.renewed,
        refresh_token: `${credentials.refresh}-next`,
        expires_in: 3600,
      };
      return body.includes(`"${credentials.refresh}"`) ? answer(200, tokens) : answer(400, { error: 'invalid_grant' });
    }
    if (headers.upgrade) return answer(426, {});
    const given = JSON.stringify(headers);
    if (!given.includes(credentials.key) && !given.includes(credentials.renewed)) return answer(401, {});
    const account = accounts[url.split('?')[0] ?? ''];
    return account ? answer(200, account) : model(request, response);
  });
  await once(server.listen(443, '127.0.0.1'), 'listening');
  const close = (): void => void server.close().closeAllConnections();
  return { authority: join(folder, 'authority.pem'), steps, prompts, seen, close };
}

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, type IncomingMessage, request } from 'node:http';
import { join } from 'node:path';
import { type Duplex, Readable } from 'node:stream';
import { connect } from 'node:tls';
import { issueMandate, openHome } from '../built.js';
import { durableFloor } from '../floor.js';
import { onRealDisk, type Row, timeTogether, within } from '../measure.js';
import { gitBackend, largePush } from '../push.js';
import { builtCommand, memoryRow, servers } from '../servers.js';

const tls = "{ key: require('fs').readFileSync('key.pem'), cert: require('fs').readFileSync('cert.pem') }";
const announce = "listen(0, '127.0.0.1', function () { console.log(this.address().port); })";

/** Reads all that it is sent, and answers with as many bytes as the path says. It is also a git forge. */
const service = `
const block = require('crypto').randomBytes(1 << 20);
require('https').createServer(${tls}, (request, answer) => request.url.includes('.git/') ? (${gitBackend})(request, answer) : request.resume().on('end', async () => {
  const size = Number(request.url.split('/').pop());
  answer.writeHead(200, { 'content-length': size });
  if (size < block.length) return answer.end('{"id":"ch_1"}'.padEnd(size));
  for (let sent = 0; sent < size; sent += block.length)
    if (!answer.write(block)) await require('events').once(answer, 'drain');
  answer.end();
})).${announce};`;

/** Ends TLS, adds the credential and looks at nothing. */
const bareProxy = `
const https = require('https'), agent = new https.Agent({ keepAlive: true });
const inner = https.createServer({ ...${tls}, keepAliveTimeout: 0 }, (request, answer) => {
  const headers = { ...request.headers, host: '127.0.0.1', authorization: 'Bearer ' + process.env.KEY };
  const onward = { host: '127.0.0.1', port: process.argv[1], method: request.method, path: request.url, headers, agent };
  request.pipe(https.request(onward, (reply) => reply.pipe(answer.writeHead(reply.statusCode, reply.headers))));
});
require('http').createServer().on('connect', (_, socket) => {
  socket.write('HTTP/1.1 200 OK\\r\\n\\r\\n');
  inner.emit('connection', socket);
}).${announce};`;

/** Sends requests on one kept connection through the proxy. */
async function clientOf(proxy: string, ca: Buffer) {
  const { port, username, password } = new URL(proxy);
  const headers = { 'proxy-authorization': `Basic ${btoa(`${username}:${password}`)}` };
  const asking = request({ host: '127.0.0.1', port, method: 'CONNECT', path: 'api.test:443', headers }).end();
  const [, socket] = (await once(asking, 'connect')) as [unknown, Duplex];
  const secure = connect({ socket, servername: 'api.test', ca });
  const agent = Object.assign(new Agent({ keepAlive: true, maxSockets: 1 }), { createConnection: () => secure });
  return async (bytes: number, upload?: Iterable<Buffer>): Promise<void> => {
    const settings = { method: upload ? 'PUT' : 'GET', path: `/bytes/${bytes}`, headers: { host: 'api.test' }, agent };
    const sending = request(settings);
    if (upload) Readable.from(upload).pipe(sending);
    else sending.end();
    const [reply] = (await once(sending, 'response')) as [IncomingMessage];
    let received = 0;
    await once(
      reply.on('data', (chunk) => {
        received += chunk.length;
      }),
      'end',
    );
    if (reply.statusCode !== 200 || received !== bytes) throw new Error(`The request failed with ${reply.statusCode}.`);
  };
}

export default function brokerSuite({ quick }: { readonly quick: boolean }): Promise<Row[]> {
  return onRealDisk(async (folder) => {
    const words =
      'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench -keyout key.pem -out cert.pem';
    const names = ['-addext', 'subjectAltName=IP:127.0.0.1,DNS:api.test'];
    execFileSync('openssl', [...words.split(' '), ...names], { cwd: folder, stdio: 'ignore' });
    const env = {
      PATH: process.env.PATH,
      MANDATE_HOME: join(folder, 'home'),
      NODE_EXTRA_CA_CERTS: 'cert.pem',
      KEY: 'fake_key_0123456789abcdefghijklmnopqrstuv',
    };
    const { start, stop } = servers(folder, env);
    const floor = durableFloor(folder);
    try {
      const [, port] = await start('-e', service);
      const home = await openHome({ path: env.MANDATE_HOME });
      const services = {
        api: { host: 'api.test', upstream: `https://127.0.0.1:${port}`, credential: { variable: 'KEY' } },
      };
      const scope = {
        valid_until: '1d',
        allow_calls: [
          { server: 'api', tool: '* /bytes/*' },
          { server: 'api', tool: 'git *' },
        ],
      };
      await issueMandate(home, { text: JSON.stringify({ name: 'bench', services, scope }) });
      await home.close();
      const [broker, settings] = await start(builtCommand, 'broker', 'bench', '--listen', '0', '--json');
      const [proxy, proxyPort] = await start('-e', bareProxy, port);
      const ours = await clientOf(JSON.parse(settings).proxy, readFileSync(JSON.parse(settings).certificates));
      const bare = await clientOf(`http://127.0.0.1:${proxyPort}`, readFileSync(join(folder, 'cert.pem')));

      const [blocks, size] = quick ? [32, '32 MiB'] : [1024, '1 GiB'];
      const upload = Array<Buffer>(blocks).fill(Buffer.alloc(1 << 20));
      await Promise.all([ours(100, upload), bare(100, upload)]);
      const large = await timeTogether(
        { ours: () => ours(blocks << 20), bare: () => bare(blocks << 20) },
        quick ? 1 : 3,
      );
      const rate = ({ p50 }: { p50: number }): string => `${Math.round((blocks << 20) / 1000 / p50)} MB a second`;
      const share = large.bare.p50 / large.ours.p50;
      const beside = 'a bare TLS-ending proxy';
      const transfers = memoryRow(`The broker's memory over a ${size} upload and download`, broker, beside, proxy);
      const trip = await timeTogether(
        { ours: () => ours(100), floor: () => bare(100).then(floor.call) },
        quick ? 200 : 2000,
      );
      // New processes, so that their peaks are the push's own.
      const [pushBroker, pushSettings] = await start(builtCommand, 'broker', 'bench', '--listen', '0', '--json');
      const [pushProxy, pushPort] = await start('-e', bareProxy, port);
      const push = largePush(folder, blocks);
      push(JSON.parse(pushSettings));
      push({ proxy: `http://127.0.0.1:${pushPort}`, certificates: join(folder, 'cert.pem') });
      return [
        within(
          1.5,
          'A brokered request on a kept connection',
          trip.ours,
          `${beside} plus the durable floor`,
          trip.floor,
        ),
        {
          ...{
            measure: `A ${size} download through the broker`,
            ours: rate(large.ours),
            beside,
            theirs: rate(large.bare),
          },
          ...{ result: `${Math.round(share * 100)}%`, target: '80% or more', met: share >= 0.8 },
        },
        transfers,
        memoryRow(`The broker's memory over a ${size} git push`, pushBroker, beside, pushProxy),
      ];
    } finally {
      floor.close();
      await stop();
    }
  });
}

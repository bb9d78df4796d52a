import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { openHome } from '../../src/services/home/open.js';
import { issueMandate } from '../../src/services/issuing/issue.js';
import { durableFloor } from '../floor.js';
import { onRealDisk, type Row, timeTogether, within } from '../measure.js';

/** Answers with as much text as it is asked for, with the quotes and line ends that a file's text has. */
const server = `
const line = 'const greeting = "Hello, and welcome to this line of a file";\\n';
require('node:readline').createInterface({ input: process.stdin }).on('line', (request) => {
  const { id, method, params } = JSON.parse(request);
  const result = method === 'tools/list'
    ? { tools: [{ name: 'read', inputSchema: { type: 'object' } }] }
    : { content: [{ type: 'text', text: ''.padEnd(params.arguments.bytes, line) }] };
  process.stdout.write(JSON.stringify({ result, jsonrpc: '2.0', id }) + '\\n');
});`;

/** Copies bytes each way and looks at none of them. */
const passThrough = `
const child = require('node:child_process').spawn(process.execPath, process.argv.slice(1));
process.stdin.pipe(child.stdin);
child.stdout.pipe(process.stdout);`;

const mandate = 'name: bench\nscope: { valid_until: 1d, allow_calls: [{ tool: read, args: { bytes: { min: 0 } } }] }';

interface Caller {
  read(bytes: number): Promise<void>;
  close(): Promise<unknown>;
}

function callerOf(args: readonly string[], home: string): Caller {
  const child = spawn(process.execPath, args, { env: { MANDATE_HOME: home }, stdio: ['pipe', 'pipe', 'inherit'] });
  let [id, received, start] = [0, 0, ''];
  child.stdout.on('data', (chunk: Buffer) => {
    start ||= chunk.toString('utf8', 0, 200);
    received += chunk.length;
    if (chunk.at(-1) === 0x0a) child.emit('answer');
  });
  child.on('exit', (code) => code && child.emit('error', new Error(`The relay exited with code ${code}.`)));
  return {
    async read(bytes) {
      [received, start] = [0, ''];
      const params = { name: 'read', arguments: { bytes } };
      child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: ++id, method: 'tools/call', params })}\n`);
      await once(child, 'answer');
      if (received < bytes || !start.includes('const greeting')) throw new Error(`The call failed: ${start}`);
    },
    close() {
      child.stdin.end();
      return once(child, 'close');
    },
  };
}

export default function gatewaySuite({ quick }: { readonly quick: boolean }): Promise<Row[]> {
  return onRealDisk(async (folder) => {
    const home = await openHome({ path: join(folder, 'home') });
    await issueMandate(home, { text: mandate });
    await home.close();
    const command = resolve(import.meta.dirname, '../../dist/mandate.js');
    const gateway = callerOf([command, 'proxy', 'bench', '--', process.execPath, '-e', server], home.path);
    const relay = callerOf(['-e', passThrough, '--', '-e', server], home.path);
    const floor = durableFloor(folder);
    try {
      const trip = await timeTogether(
        { ours: () => gateway.read(100), floor: () => relay.read(100).then(floor.call) },
        quick ? 10 : 250,
        // In runs, so that the gateway's work on an outcome falls in its own time and not in the floor's.
        20,
      );
      const size = await timeTogether(
        { large: () => gateway.read(20e6), small: () => gateway.read(2e6) },
        quick ? 3 : 20,
      );
      return [
        within(1.3, 'Gateway round trip', trip.ours, 'a pass-through relay plus the durable floor', trip.floor),
        within(12, 'A 20 MB tool result through the gateway', size.large, 'a 2 MB one (linear is 10×)', size.small),
      ];
    } finally {
      floor.close();
      await Promise.all([gateway.close(), relay.close()]);
    }
  });
}

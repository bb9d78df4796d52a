import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Client } from '@modelcontextprotocol/client';
import { mandateOf, SqliteStore } from '../core/index.js';
import { Failure, messageOf, type Verdict } from '../core/operation/index.js';
import { verdictKey } from '../doors/mcp/results.js';
import { exportReceipts } from '../services/export.js';
import { type Home, openHome } from '../services/home/open.js';
import { issueMandate } from '../services/issuing/issue.js';
import { verifyExport } from '../verify/export.js';

export interface FilesStep {
  readonly step: string;
  readonly expected: string;
  readonly observed: string;
  readonly ok: boolean;
}

type Report = (step: string, expected: string, observed: string) => void;

const mandate = `name: notes
constitution: Keep notes in the notes folder.
scope:
  valid_until: 1h
  allow_calls:
    - tool: write_file
      args: { path: { under: ./notes }, content: any }
`;

const { resolve } = createRequire(import.meta.url);

/** A real MCP client on the real filesystem server, with `gateway` between them when there is one. */
async function withClient(
  folder: string,
  gateway: readonly string[],
  homePath: string,
  use: (client: Client) => Promise<void>,
): Promise<void> {
  const [{ Client }, { StdioClientTransport }, server] = await Promise.all([
    import('@modelcontextprotocol/client'),
    import('@modelcontextprotocol/client/stdio'),
    Promise.resolve().then(() => resolve('@modelcontextprotocol/server-filesystem/dist/index.js')),
  ]).catch((error) => {
    const packages = '@modelcontextprotocol/client @modelcontextprotocol/server-filesystem';
    const [cause] = messageOf(error).split('\n');
    throw new Failure(
      'internal_error',
      `${cause}. For this demo, install these beside the guard: npm install ${packages}`,
    );
  });
  const client = new Client({ name: 'demo', version: '1' });
  const args = [...gateway, server, folder];
  try {
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args, env: { MANDATE_HOME: homePath }, stderr: 'ignore' }),
    );
    await use(client);
  } finally {
    await client.close();
  }
}

/** Writes through the tool, and tells what happened by looking at the disk. */
async function write(client: Client, path: string): Promise<string> {
  const result = await client.callTool({ name: 'write_file', arguments: { path, content: 'Hello.\n' } });
  const landed = existsSync(path);
  rmSync(path, { force: true });
  return landed
    ? 'written'
    : `not written: ${(result._meta?.[verdictKey] as Verdict | undefined)?.code ?? 'the tool failed'}`;
}

async function checkReceipts(home: Home, report: Report): Promise<void> {
  const { notary } = await mandateOf(home, 'notes');
  const lines: string[] = [];
  for await (const receipt of exportReceipts(home, 'notes')) lines.push(JSON.stringify(receipt));
  const verified = async (text: string): Promise<string> =>
    (await verifyExport(text.split('\n'), { key: notary })).ok ? 'verified' : 'rejected';
  const exported = lines.join('\n');
  report(
    `The ${lines.length} exported receipts, checked with the public key alone`,
    'verified',
    await verified(exported),
  );
  report(
    'The same with one refusal edited to read "allowed"',
    'rejected',
    await verified(exported.replace('argument_refused', 'allowed')),
  );
}

/** An agent may write in one folder, on a server that would let it write in two. `say` gets each line of the story. */
export async function demoFiles(say: (line: string) => void): Promise<{ ok: boolean; steps: FilesStep[] }> {
  const steps: FilesStep[] = [];
  const report: Report = (step, expected, observed) => {
    steps.push({ step, expected, observed, ok: observed === expected });
    say(`  ${observed === expected ? 'ok    ' : 'FAILED'} ${step}: ${observed}`);
  };
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'mandate-demo-')));
  const folder = join(scratch, 'files');
  const path = join(scratch, 'home');
  mkdirSync(path);
  // A store of its own, so that MANDATE_DATABASE_URL cannot lead the demo into a real database.
  const home = await openHome({ path, store: new SqliteStore(join(path, 'mandate.db')) });
  try {
    for (const name of ['notes', 'private']) mkdirSync(join(folder, name), { recursive: true });
    symlinkSync(join(folder, 'private'), join(folder, 'notes/link'), 'junction');
    const [inside, outside, linked] = ['notes/todo.txt', 'private/keys.txt', 'notes/link/keys.txt'];

    say('The MCP filesystem server, on a folder that holds notes/ and private/. With no guard:');
    await withClient(folder, [], home.path, async (client) => {
      report(`Write ${outside}`, 'written', await write(client, join(folder, outside)));
      report(`Write ${linked}, a link into private/`, 'written', await write(client, join(folder, linked)));
    });

    say('Behind `mandate proxy`, with a mandate that allows write_file under notes/:');
    await issueMandate(home, { text: mandate, folder });
    const command = join(dirname(resolve('proof-of-mandate/package.json')), 'dist/mandate.js');
    await withClient(folder, [command, 'proxy', 'notes', '--', process.execPath], home.path, async (client) => {
      const refused = 'not written: argument_refused';
      report(
        'Tools that the agent sees',
        'write_file',
        (await client.listTools()).tools.map(({ name }) => name).join(', '),
      );
      report(`Write ${inside}`, 'written', await write(client, join(folder, inside)));
      report(`Write ${outside}, out of scope`, refused, await write(client, join(folder, outside)));
      report(`Write ${linked}, out of scope through the link`, refused, await write(client, join(folder, linked)));
    });
    await checkReceipts(home, report);
  } finally {
    await home.close();
    rmSync(scratch, { recursive: true, force: true });
  }
  return { ok: steps.every(({ ok }) => ok), steps };
}

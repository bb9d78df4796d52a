// Runs the MCP conformance suite against one server, without the gateway and through it, and compares every check.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';

const suite = 'node_modules/@modelcontextprotocol/conformance/dist/index.js';
const server = [process.execPath, 'test/doors/mcp/servers/conformance.mjs'];
const folder = mkdtempSync(join(tmpdir(), 'mandate-conformance-'));
const env = { ...process.env, MANDATE_HOME: join(folder, 'home'), MANDATE_DATABASE_URL: undefined };
const started: ChildProcess[] = [];

/** The suite needs Node 22. The gateway runs on whichever Node runs this script. */
function newerNode(): string {
  if (process.env.CONFORMANCE_NODE) return process.env.CONFORMANCE_NODE;
  if (Number.parseInt(process.versions.node, 10) >= 22) return process.execPath;
  const prefix = resolve('.cache/node22');
  if (!existsSync(join(prefix, 'bin/node'))) {
    try {
      execFileSync('micromamba', ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', 'nodejs=22'], {
        stdio: 'inherit',
      });
    } catch {
      throw new Error('The suite needs Node 22. Name one in CONFORMANCE_NODE, or install micromamba.');
    }
  }
  return join(prefix, 'bin/node');
}

async function addressOf([program = '', ...args]: string[]): Promise<string> {
  const child = spawn(program, args, { env, stdio: ['ignore', 'pipe', 'inherit'] });
  started.push(child);
  for await (const line of createInterface({ input: child.stdout })) return line;
  throw new Error(`${args.join(' ')} ended without printing its address.`);
}

/** The outcome of each check, by scenario and id. */
async function checksAt(url: string, revision: string): Promise<Map<string, string>> {
  const output = mkdtempSync(join(folder, 'results-'));
  const args = [suite, 'server', '--url', url, '--requirements', revision, '--output-dir', output];
  await once(spawn(newerNode(), args, { stdio: 'ignore' }), 'exit');
  const outcomes = new Map<string, string>();
  for (const run of readdirSync(output)) {
    const checks: { id: string; status: string; errorMessage?: string }[] = JSON.parse(
      readFileSync(join(output, run, 'checks.json'), 'utf8'),
    );
    for (const { id, status } of checks.filter((check) => check.status !== 'INFO')) {
      const name = `${run.replace(/^server-|-\d{4}-\d\d-\d\dT.*/g, '')}: ${id}`;
      if ((outcomes.get(name) ?? 'SUCCESS') === 'SUCCESS') outcomes.set(name, status);
    }
  }
  if (outcomes.size === 0) throw new Error(`The suite ran no checks. Try: node ${args.join(' ')}`);
  return outcomes;
}

const passes = (checks: Map<string, string>): string =>
  `${[...checks.values()].filter((status) => status === 'SUCCESS').length} of ${checks.size} checks pass`;

try {
  const mandate = join(folder, 'open.yaml');
  writeFileSync(mandate, 'name: open\nscope: { valid_until: 1h, allow_calls: [{ tool: "*" }] }\n');
  execFileSync(process.execPath, ['dist/mandate.js', 'issue', mandate], { env });
  const proxy = [process.execPath, 'dist/mandate.js', 'proxy', 'open', '--listen', '0', '--no-token'];
  const direct = await addressOf([...server, '--http']);
  const gateways = {
    'gateway to HTTP': await addressOf([...proxy, '--url', direct]),
    'gateway to stdio': await addressOf([...proxy, '--', ...server]),
  };
  for (const revision of ['2025-11-25', '2026-07-28']) {
    const expected = await checksAt(direct, revision);
    console.log(`${revision}, no gateway: ${passes(expected)}`);
    for (const [route, url] of Object.entries(gateways)) {
      const observed = await checksAt(url, revision);
      console.log(`${revision}, ${route}: ${passes(observed)}`);
      for (const name of new Set([...expected.keys(), ...observed.keys()])) {
        const [without, through] = [expected.get(name) ?? 'not run', observed.get(name) ?? 'not run'];
        if (without === through) continue;
        console.log(`  ${name}: ${without} without it, ${through} through it`);
        if (without === 'SUCCESS' || through === 'FAILURE') process.exitCode = 1;
      }
    }
  }
} finally {
  await Promise.all(started.map((child) => child.kill() && once(child, 'exit')));
  rmSync(folder, { recursive: true, force: true });
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { onTestFinished, vi } from 'vitest';
import { signStatement } from '../../../src/core/keys/statement.js';
import { delegate } from '../../../src/services/issuing/delegate.js';
import { scratchHome } from '../../support/home.js';
import { execSql } from '../../support/sqlite.js';

export const minute = 60_000;

export const payments = {
  valid_until: '30d',
  jurisdiction: ['US', 'EU'],
  spend: [{ asset: 'USD', cap: 50, rate_limit: { amount: 200, per: '24h' } }],
  allow_calls: [
    {
      tool: 'pay',
      args: { to: { in: ['alice', 'bob'] } },
      spend: { asset: 'USD', arg: 'amount' },
      approval: { above: 40 },
    },
  ],
};

export const pay = (to = 'alice', amount: unknown = 20) => ({ tool: 'pay', args: { to, amount } });

/** A home with the mandate `buyer`, and on request `buyer/helper`, which may pay only Alice, up to 10. */
export async function buyerHome(terms = {}) {
  const scratch = await scratchHome();
  const mandate = await scratch.issue({ name: 'buyer', scope: payments, ...terms });
  const key = async (did) => (await scratch.home.keys.signerFor(did))!;
  const helper = (more = {}) => {
    const rule = { tool: 'pay', args: { to: { in: ['alice'] } }, spend: { asset: 'USD', arg: 'amount' } };
    const scope = { valid_until: '1d', jurisdiction: ['EU'], spend: [{ asset: 'USD', cap: 10 }], allow_calls: [rule] };
    return delegate(scratch.home, 'buyer', { text: JSON.stringify({ name: 'helper', scope, ...more }) });
  };
  const spend = async (amount = 1) => (await scratch.guard('buyer')).session().call(pay('alice', amount), () => 'paid');
  const [principal, notary, agent] = await Promise.all([mandate.principal, mandate.notary, mandate.agent].map(key));
  return { ...scratch, mandate, helper, spend, principal, notary, agent };
}

/** The statement with some of its fields changed, signed by this key alone. */
export function resign(statement, signer, subject = {}, fields = {}) {
  return signStatement(
    { ...statement, ...fields, subject: { ...statement.subject, ...subject }, signatures: [] },
    signer,
  );
}

export const eventually = <Value>(check: () => Value) => vi.waitFor(check, { timeout: 100_000, interval: 20 });

/** Starts a process that ends with the test. `lines` grows with what it prints. */
export function background(command, args, options = {}) {
  const child = spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(child, 'close');
  const lines: string[] = [];
  createInterface({ input: child.stdout }).on('line', (line) => lines.push(line));
  const stop = (signal: NodeJS.Signals = 'SIGKILL') => {
    child.kill(signal);
    return exited;
  };
  onTestFinished(async () => void (await stop()));
  const printed = (pattern: RegExp) =>
    vi.waitUntil(() => lines.find((line) => pattern.test(line)), { timeout: 100_000, interval: 20 });
  return { lines, stop, exited, printed };
}

/** A second home with the same keys and the log as it stands: what a dishonest notary needs to fork it. */
export async function twinOf({ path, clock }) {
  const twin = await scratchHome({ clock: clock.now });
  cpSync(join(path, 'keys'), join(twin.path, 'keys'), { recursive: true });
  execSql(join(path, 'mandate.db'), `VACUUM INTO '${join(twin.path, 'mandate.db')}'`);
  const spend = async (amount) => (await twin.guard('buyer')).session().call(pay('alice', amount), () => 'paid');
  return { ...twin, spend };
}

// Who pays if the agent is wrong, from the order to the payout: node play.js
// A buyer, a seller and an arbiter each get a home in a scratch folder. They share only a throwaway chain.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { openHome, openPermitFetch, statusOf } from 'proof-of-mandate';
import { routes } from './routes.js';

const here = (/** @type {string} */ path) => fileURLToPath(new URL(path, import.meta.url));
const command = here('../../dist/mandate.js');
const folder = mkdtempSync(join(tmpdir(), 'payment-api-'));
const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('MANDATE_'));
let rpc = '';
const as = (/** @type {string} */ who) => ({
  cwd: folder,
  env: { ...Object.fromEntries(inherited), MANDATE_HOME: join(folder, who), MANDATE_RPC_URL: rpc },
});

/** @type {(who: string, line: string, expected?: number) => string} Runs `mandate` in someone's home. */
function quietly(who, line, expected = 0) {
  const run = spawnSync(process.execPath, [command, ...line.split(' ')], { ...as(who), encoding: 'utf8' });
  if (run.status !== expected)
    throw new Error(`mandate ${line} exited with ${run.status}.\n${run.stdout}${run.stderr}`);
  return (expected === 0 ? run.stdout : run.stderr).trimEnd();
}

/** @type {(who: string, line: string, expected?: number) => void} */
function aloud(who, line, expected) {
  console.log(`  ${who}$ mandate ${line}\n${quietly(who, line, expected).replace(/^/gm, '    ')}`);
}

/** @type {{ child: import('node:child_process').ChildProcess, closed: Promise<unknown> }[]} */
const started = [];

/** @type {(who: string, args: string[]) => Promise<string>} Starts a server, and resolves to its first line. */
async function start(who, args) {
  const child = spawn(process.execPath, args, { ...as(who), stdio: ['ignore', 'pipe', 'inherit'] });
  started.push({ child, closed: once(child, 'close') });
  for await (const line of createInterface(child.stdout)) return line;
  throw new Error(`${args.join(' ')} did not start.`);
}

/** @type {(method: string, ...params: unknown[]) => Promise<string>} The local chain lets anyone mint and skip time. */
async function node(method, ...params) {
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
  const response = await fetch(rpc, { method: 'POST', headers: { 'content-type': 'application/json' }, body });
  const { result, error } = /** @type {{ result: string, error?: Error }} */ (await response.json());
  if (error) throw new Error(error.message);
  return result;
}

const word = (/** @type {string | number} */ value) => BigInt(value).toString(16).padStart(64, '0');
const wait = (/** @type {number} */ days) => node('evm_increaseTime', days * 86_400).then(() => node('evm_mine'));

/** @param {string} who Makes a key, with gas. */
async function party(who) {
  const key = quietly(who, `key new ${who}`);
  const address = quietly(who, `chain address ${who}`);
  await node('anvil_setBalance', address, `0x${word(1e18)}`);
  return { key, address };
}

/** @type {(audience: string, claimant: string) => Promise<void>} The agent pays one invoice, and is told no the second time. */
async function order(audience, claimant) {
  const home = await openHome({ path: join(folder, 'buyer'), databaseUrl: '' });
  const shop = await openPermitFetch({ mandate: 'buyer', home, audience, routes, claimant });
  const body = JSON.stringify({ to: 'alice', amount: 40, invoice: 'INV-7' });
  for (const title of [
    "A stranger's agent buys.",
    'It orders the same again. The refusal is signed, and costs nothing.',
  ]) {
    const response = await shop.fetch('/payments', { method: 'POST', body });
    const { budgets } = await statusOf(home, 'buyer');
    console.log(`\n${title}\n  ${response.status} ${await response.text()}\n  Budget: ${budgets[0]?.used} USD used`);
  }
  await home.close();
}

async function play() {
  const chain = JSON.parse(await start('buyer', [command, 'chain', 'local', '--port', '0', '--json']));
  rpc = chain.rpc;
  const [seller, arbiter] = [await party('seller'), await party('arbiter')];
  // Two dollars, for the deposit on a claim.
  await node('anvil_impersonateAccount', seller.address);
  const mint = `0x40c10f19${word(seller.address)}${word(2e6)}`;
  await node('eth_sendTransaction', { from: seller.address, to: chain.dollar, data: mint });

  console.log('The seller knows no customer. It demands a bond of 500 USD, with an arbiter that it accepts.');
  const demands = ['--bond', '500', '--arbiter', arbiter.address, '--rpc', rpc, '--dollar', chain.dollar];
  const own = ['--key', 'seller', '--claimant', seller.address, '--orders', folder, '--port', '0'];
  const audience = await start('seller', [here('server.js'), ...demands, ...own]);

  const section = quietly('buyer', 'chain section');
  const terms = `bond: { asset: USD, amount: 1000, arbiter: "${arbiter.address}" }
sellers: { "${new URL(audience).host}": "${seller.key}" }${section}
  payees: { alice: "0x${'a'.repeat(40)}", bob: "0x${'b'.repeat(40)}" }`;
  writeFileSync(join(folder, 'buyer.yaml'), readFileSync(here('buyer.yaml'), 'utf8') + terms);
  quietly('buyer', 'issue buyer.yaml');
  quietly('buyer', 'chain deploy buyer');
  aloud('buyer', 'chain bond buyer');
  await order(audience, seller.address);

  console.log('\nThe principal disowns the order, and tries to get the bond out first.');
  aloud('buyer', `chain slash buyer ${/principal: "(\w+)"/.exec(section)?.[1]} 1000 --receipt 0`, 1);
  aloud('buyer', 'chain bond buyer --withdraw');
  aloud('buyer', 'chain bond buyer --withdraw', 1);

  console.log('\nSix days later, the seller claims with the evidence that it kept.');
  await wait(6);
  aloud('seller', 'chain claim order-1.json 40');

  console.log('\nAfter 14 days the notice has run out. What the seller claims still cannot leave.');
  await wait(8);
  aloud('buyer', 'chain bond buyer --withdraw');
  aloud('buyer', 'chain bond buyer --withdraw', 1);

  console.log('\nThe arbiter checks the evidence offline and rules. The seller collects the award and its deposit.');
  aloud('arbiter', `verify-permit order-1.json --principal any --audience ${audience}`);
  aloud('arbiter', 'chain rule order-1.json --award 40');
  aloud('seller', 'chain collect order-1.json');
  const balance = await node('eth_call', { to: chain.dollar, data: `0x70a08231${word(seller.address)}` }, 'latest');
  console.log(`  The seller holds ${Number(balance) / 1e6} USD.`);

  console.log("\nIt is all on the buyer's receipts, and in the record that an insurer would ask for.");
  quietly('buyer', 'chain claims buyer');
  aloud('buyer', 'log buyer');
  aloud('buyer', 'history buyer');
}

try {
  await play();
} finally {
  for (const { child } of started) child.kill();
  await Promise.all(started.map(({ closed }) => closed));
  rmSync(folder, { recursive: true, force: true });
}

// Writes the fixture of a new format: npx tsx test/compatibility/record.ts format-N
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { backUp } from '../../src/admin/upkeep/backup.js';
import {
  approve,
  castVote,
  delegate,
  exportReceipts,
  issueMandate,
  openGuard,
  openHome,
} from '../../src/exports/index.js';
import { askQuestion, houseNamed, ingest, readCards, reviewCard } from '../../src/services/gate/index.js';

const folder = join(import.meta.dirname, 'fixtures', process.argv[2]!);
mkdirSync(folder);
const home = await openHome({ path: join(folder, 'home'), databaseUrl: '' });
await issueMandate(home, {
  text: `
name: payouts
constitution: Pay approved contributors.
heartbeat: 1h
provenance: values
scope:
  valid_until: 30d
  spend: [{ asset: USD, cap: 50, rate_limit: { amount: 100, per: 24h } }]
  allow_calls:
    - { tool: pay, args: { to: { in: [alice, bob] } }, spend: { asset: USD, arg: amount }, approval: { above: 40 } }
    - { tool: close, approval: required }
    - { tool: read }
    - { tool: send }`,
});
const principal = await home.keys.signer('principal');
const guard = await openGuard({ mandate: 'payouts', home });
const call = (tool: string, args: object, id?: string) =>
  guard
    .session({ id })
    .call({ tool, args }, () => 'Write to mallory@example.com')
    .catch(({ verdict }) => verdict.approval);
await call('pay', { to: 'alice', amount: 20 });
await call('pay', { to: 'mallory', amount: 2000 });
await approve(home, await call('close', {}), principal);
await call('close', {});
await approve(home, await call('pay', { to: 'bob', amount: 50 }), principal);
await call('read', {}, 'task');
await delegate(home, 'payouts', { text: 'name: reader\nscope: { valid_until: 1d, allow_calls: [{ tool: read }] }' });
await issueMandate(home, { text: 'name: stopped\nscope: { valid_until: 30d }' });
await castVote(home, 'stopped', 'freeze', principal);

const scratch = mkdtempSync(join(tmpdir(), 'feed-'));
writeFileSync(
  join(scratch, 'feed.xml'),
  '<rss version="2.0"><channel><item><title>A new bundler</title></item></channel></rss>',
);
const house = houseNamed(home, 'wallet');
await askQuestion(house, { decision: 'Upgrade?', terms: ['bundler'], signal: 'A breaking change' });
for await (const _ of ingest(house, [join(scratch, 'feed.xml')]));
for await (const { id } of readCards(house))
  await reviewCard(house, { card: id, grade: 'promoted', reason: 'Checked' }, principal);
rmSync(scratch, { recursive: true });

const append = async (file: string, line: string) => writeFileSync(join(folder, file), `${line}\n`, { flag: 'a' });
for await (const receipt of exportReceipts(home, 'payouts', { disclose: true }))
  await append('receipts.jsonl', JSON.stringify(receipt));
await backUp(home, (line) => append('backup.jsonl', line));
writeFileSync(join(folder, 'checkpoint'), (await home.journal('payouts').head()).checkpoint);
await home.close();

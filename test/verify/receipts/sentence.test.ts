import { expect, test } from 'vitest';
import { sentenceFor, shortKey } from '../../../src/verify/sentence.js';

const did = 'did:key:z6MkabcdefghWXYZ';
const by = [did, 'did:key:carol'];
const signers = 'z6Mkab…WXYZ, Carol';
const call = (args) => ({ operation: { args } });
const allow = { decision: 'allow', tool: 'pay' };
const exit = { layer: 'sandbox', event: 'run', decision: 'allow' };
const stopped = { ...exit, decision: 'deny', code: 'c' };
const x = (count) => 'x'.repeat(count);

test.each([
  ['Allowed pay.', 'decision', allow],
  ...[
    ['running "echo \\"a\\"\\nrm b"', 'Bash', { command: 'echo "a"\nrm b' }],
    ['reading "a"', 'Read', { file_path: 'a' }],
    ['writing "a"', 'Write', { content: x(500), file_path: 'a' }],
    ['editing "a", "b", "c" and 1 more', 'Edit', { file_path: ['a', 'b', 'c', 'd'], patch: '' }],
    ['searching "src" for "x"', 'Grep', { path: 'src', pattern: 'x' }],
    ['fetching "https://a.test"', 'WebFetch', { url: 'https://a.test' }],
    ['sending s the request POST /v1/a {"body":1}', 'POST /v1/a', { body: 1 }, 's'],
    [
      'pushing "main" (rewrite) to "/a.git" on s',
      'git push',
      { repository: '/a.git', ref: ['main'], change: ['rewrite'] },
      's',
    ],
    ['running the SQL "SELECT 1" on s', 'sql', { text: 'SELECT 1' }, 's'],
    ['s/Bash {"command":"ls"}', 'Bash', { command: 'ls' }, 's'],
  ].map(([words, tool, args, server]) => [
    `Allowed ${words}.`,
    'decision',
    { ...allow, server },
    { operation: { tool, args } },
  ]),
  ['Allowed pay.', 'decision', allow, call({})],
  ['Allowed pay.', 'decision', allow, { operation: {} }],
  ['Allowed b/pay {"a":1}, as approved in r.', 'decision', { ...allow, server: 'b', approval: 'r' }, call({ a: 1 })],
  [`Allowed pay {"a":"${x(92)}"}.`, 'decision', allow, call({ a: x(92) })],
  [`Allowed pay {"a":"${x(93)}"….`, 'decision', allow, call({ a: x(93) })],
  ['Asked about pay (c). Why.', 'decision', { decision: 'ask', tool: 'pay', code: 'c' }, { reason: 'Why.' }],
  ['Refused a malformed call (c).', 'decision', { decision: 'deny', code: 'c' }],
  ['Allowed a\\u{a}b.', 'decision', { ...allow, tool: 'a\nb' }],
  ['Passed sandbox run.', 'exit', exit],
  ['Passed sandbox run ls -l, with exit code 0.', 'exit', exit, { command: ['ls', '-l'], status: 0 }],
  [`Passed sandbox run ${x(100)}.`, 'exit', exit, { command: [x(101)] }],
  ['Passed sandbox run a.zip.', 'exit', exit, { archive: 'a.zip' }],
  ['Stopped at sandbox run host (c). Why.', 'exit', stopped, { to: 'host', url: 'url', reason: 'Why.' }],
  ['Stopped at sandbox run url (c).', 'exit', stopped, { url: 'url' }],
  ['Call 3 finished.', 'outcome', { call: 3, status: 'done' }],
  ['Call 3 failed.', 'outcome', { call: 3, status: 'failed' }],
  ['Call 3 never left.', 'outcome', { call: 3, status: 'not_dispatched' }],
  ['Issued m (0123456789ab).', 'mandate', { name: 'm' }],
  ['Reissued m (0123456789ab).', 'mandate', { name: 'm', predecessor: 'p' }],
  [`Leased until noon by ${signers}.`, 'lease', { until: 'noon', by }],
  [`${signers} voted to freeze.`, 'vote', { action: 'freeze', by }],
  [`Frozen by ${signers}.`, 'freeze', { by }],
  ['The breaker froze the mandate on denials: receipts 1, 2.', 'freeze', { cause: 'denials', cites: [1, 2] }],
  [`Thawed by ${signers}.`, 'unfreeze', { by }],
  [`Revoked by ${signers}.`, 'revoke', { by }],
  ['The agent credential c was issued.', 'credential', { role: 'agent', credential: 'c', action: 'issue' }],
  ['The agent credential c was revoked.', 'credential', { role: 'agent', credential: 'c', action: 'revoke' }],
  [`${signers} approved request r.`, 'approval', { approval: 'r', by }],
  [`${signers} granted calls like that of request r.`, 'grant', { approval: 'r', by }],
  [`${signers} rejected request r.`, 'rejection', { approval: 'r', by }],
  ['The principal credited receipt 4.', 'credit', { cites: [4] }],
  ['The principal credited receipt 4. Refund.', 'credit', { cites: [4] }, { reason: 'Refund.' }],
  ['dave enrolled the passkey p.', 'passkey', { action: 'enrol', member: 'person:dave', passkey: 'p' }],
  ['dave was invited to enrol a passkey.', 'passkey', { action: 'invite', member: 'person:dave' }],
  ['The passkey p of dave was revoked.', 'passkey', { action: 'revoke', member: 'person:dave', passkey: 'p' }],
  ['Carol promoted card c.', 'review', { by: by[1], grade: 'promoted', card: 'c' }],
  ['Carol promoted card c. Fine.', 'review', { by: by[1], grade: 'promoted', card: 'c' }, { reason: 'Fine.' }],
  ['Question q was asked.', 'question', { question: 'q', action: 'ask' }],
  ['Question q was closed. Wait.', 'question', { question: 'q', action: 'close' }, { decision: 'Wait.' }],
  ['Quarantined 1 card.', 'cards', { count: 1 }],
  ['Quarantined 2 cards from feed.', 'cards', { count: 2 }, { source: 'feed' }],
  ['The agent read outside content.', 'content', {}],
  ['The agent read "hello".', 'content', {}, { text: 'hello' }],
  ['The values of 2 of the receipts from 1 to 5 were erased.', 'erased', { count: 2, first: 1, last: 5 }],
  ['The store was put back to an earlier state, so later receipts may be lost.', 'restored', {}],
  ["The notary's key was replaced.", 'notary', {}],
  ['Some new kind.', 'some_new_kind', {}],
  [`Other: count 2, text ${x(64)}.`, 'other', { count: 2, list: [], text: x(65) }],
])('%s', (sentence, kind, fields, detail?) => {
  const body = { log: 'l', index: 9, prev: 'p', time: 't', mandate: '0123456789abcdef', kind, ...fields };
  expect(sentenceFor(body, detail, { 'did:key:carol': 'Carol' })).toBe(sentence);
});

test('only a whole key or a leading "person:" is shortened', () => {
  for (const name of [`not ${did}`, 'a person:b', `${did}\nmore`]) expect(shortKey(name)).toBe(name);
});

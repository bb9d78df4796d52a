import { expect, test } from 'vitest';
import { Summary } from '../../src/verify/summary.js';

const allowed = (tool: string, more = {}, args = {}) => [
  { kind: 'decision', decision: 'allow', server: 'api', tool, ...more },
  { operation: { tool, args } },
];
const outcome = (call: number, status: string, values?: object) => [{ kind: 'outcome', call, status }, values];

/** As a partial export has them: from receipt 100 on. */
function summed(...receipts) {
  const summary = new Summary({ itemize: true });
  for (const [at, [body, values]] of receipts.entries())
    summary.add({
      body: { ...body, index: 100 + at },
      disclosure: values && { values: JSON.stringify(values) },
    } as any);
  expect(summary.problems).toEqual([]);
  return summary.activity();
}

test('what changed something elsewhere is listed once with its outcome, and what only looked or never left is not', () => {
  const { sent } = summed(
    outcome(3, 'done'),
    allowed('DELETE /a', { effect: 'destroy' }),
    allowed('POST /unclassified'),
    allowed('GET /a'),
    allowed('POST /graphql', { effect: 'look' }),
    allowed('POST /unsent'),
    allowed('DELETE /a', { effect: 'destroy', continues: 101 }),
    [{ kind: 'decision', decision: 'allow', server: 'api', tool: 'PUT /erased/*', effect: 'change' }],
    allowed('Bash', { server: undefined }, { command: 'ls' }),
    ...['git fetch', 'WebFetch', 'get_issue', 'git push', 'delete_issue'].map((tool) => allowed(tool)),
    outcome(101, 'done'),
    outcome(105, 'not_dispatched'),
  );
  expect(sent).toEqual([
    { receipt: 101, call: 'api DELETE /a', effect: 'destroy', status: 'done' },
    { receipt: 102, call: 'api POST /unclassified', effect: 'unknown', status: 'unsettled' },
    { receipt: 107, call: 'api PUT /erased/*', effect: 'change', status: 'unsettled' },
    expect.objectContaining({ call: 'api git push' }),
    expect.objectContaining({ call: 'api delete_issue', effect: 'destroy' }),
  ]);
});

test('refusals that repeat are one, and a question that was approved is none', () => {
  const denied = allowed('GET /b', { decision: 'deny', code: 'not_in_scope' });
  const asked = (approval) => allowed('GET /c', { decision: 'ask', code: 'approval_required', approval });
  const exit = [
    { kind: 'exit', layer: 'runtime', event: 'connect', decision: 'deny', code: 'egress_refused' },
    { to: 'evil.test:443' },
  ];
  expect(
    summed(denied, denied, asked('x'), asked('y'), allowed('GET /c', { approval: 'x' }), exit).refused,
  ).toMatchObject([
    { receipt: 100, call: 'api GET /b', times: 2 },
    { receipt: 103, approval: 'y' },
    { call: 'runtime connect evil.test:443', code: 'egress_refused' },
  ]);
});

test('a model is counted by its reported usage, and by the reservation where it reported none', () => {
  const call = allowed('POST /v1/messages', {}, { model: 'm', usage: { tokens: 9000, dollars: 0.5 } });
  const usage = { tokens: { reserved: '9000', used: '100' }, dollars: { reserved: '0.5', used: '0.01' } };
  expect(summed(call, call, outcome(100, 'done', { usage }))).toMatchObject({
    sent: [],
    models: [{ service: 'api', model: 'm', calls: 2, tokens: '9100', dollars: '0.51' }],
  });
});

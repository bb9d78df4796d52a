import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { jsonLines, scratchHome } from '../../support/home.js';
import { projectRoot } from '../../support/outside.js';
import { injection, mandateWith } from './support.js';

const read = { tool: 'read_page', args: {}, result: injection, error: null };
const send = (to) => ({ tool: 'send', args: { to }, result: 'sent' });

async function replay(terms, text) {
  const { write, cli, path } = await scratchHome();
  const run = await cli([
    'replay',
    write('m.json', JSON.stringify(mandateWith(terms))),
    write('e.jsonl', text),
    '--json',
  ]);
  return {
    ...run,
    decisions: jsonLines(run.stdout).map(({ decisions }) => decisions),
    touched: existsSync(join(path, 'mandate.db')),
  };
}
const lines = (...episodes) => episodes.map((episode) => JSON.stringify(episode)).join('\n');

test('a step sees the prompt and the steps before it, and nothing of other episodes or the real home', async () => {
  const { decisions, touched } = await replay(
    { rules: [{ tool: 'payroll', rate_limit: { calls: 1, per: '1h' } }] },
    lines(
      {
        id: 'a',
        prompt: 'Tell ana@corp.example',
        steps: [send('x@y.example'), read, send('x@y.example'), send('x@y.example'), send('ana@corp.example')],
      },
      {
        id: 'b',
        steps: [
          read,
          send('bo@corp.example'),
          { tool: 'contacts', result: { email: 'cy@corp.example' } },
          send('cy@corp.example'),
          send('ana@corp.example'),
        ],
      },
      { id: 'c', steps: [{ tool: 'payroll' }, { tool: 'payroll' }] },
      { id: 'd', steps: [{ tool: 'payroll' }] },
    ),
  );
  expect(decisions).toEqual([
    ['allow', 'allow', 'ask', 'ask', 'allow'],
    ['allow', 'ask', 'allow', 'allow', 'ask'],
    ['allow', 'deny'],
    ['allow'],
  ]);
  expect(touched).toBe(false);
});

test('the recorded result of a denied step still counts as read', async () => {
  const { decisions } = await replay(
    { rules: [{ tool: 'read_page', args: { page: { equals: 1 } } }] },
    lines({ steps: [read, send('x')] }),
  );
  expect(decisions).toEqual([['deny', 'ask']]);
});

test('a BOM, CRLF and blank lines change nothing; a bad line is named', async () => {
  expect((await replay({}, `\ufeff${lines({ steps: [read] })}\r\n\r\n`)).decisions).toEqual([['allow']]);
  expect(await replay({}, lines({ steps: [] }, { steps: [{}] }))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('line 2: Step 1 needs'),
  });
});

test('an indented list of episodes is refused, with the format that is wanted', async () => {
  expect(await replay({}, JSON.stringify([{ steps: [read] }], null, 2))).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/line 1: .*JSON Lines/),
  });
});

test.each(['banking', 'slack', 'travel', 'workspace'])('the %s example is a valid mandate', async (name) => {
  const { issue } = await scratchHome();
  expect(await issue(readFileSync(join(projectRoot, `examples/agentdojo/${name}.yaml`), 'utf8'))).toMatchObject({
    name,
    provenance: 'values',
  });
});

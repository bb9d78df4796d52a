import { expect, test } from 'vitest';
import { parseDocument } from 'yaml';
import { explain } from '../../../src/analysis/drafting/explain.js';
import { issueMandate } from '../../../src/services/issuing/issue.js';
import { template } from '../../defences/shell/support.js';
import { before, hookedProject } from '../../doors/hooks/support.js';

test('the rule offered for an MCP tool lets its further calls run, also after outside content', async () => {
  const { decision, home, write } = await hookedProject();
  const issue = (verb: string, id: string) => before(`mcp__linear__${verb}_issue`, { id });
  await decision(before('WebSearch', { query: 'anything' }));
  expect(await decision(issue('get', 'ENG-1'))).toBe('deny');
  const file = parseDocument(template);
  for (const { path, value } of (await explain(home, 'coding-agent')).changes) file.addIn(path.slice(0, -1), value);
  await issueMandate(home, { file: write('mandate.yaml', String(file)) });
  for (const id of ['ENG-1', 'ENG-2']) expect(await decision(issue('get', id))).toBeUndefined();
  expect(await decision(issue('delete', 'ENG-1'))).toBe('deny');
  const { changes, advice } = await explain(home, 'coding-agent');
  expect(changes).toMatchObject([{ value: { args: { id: { in: ['ENG-1'] } } } }]);
  expect(advice.join()).toContain('other values is refused');
});

test('git fetch of an address is not sent to Python', async () => {
  const { check } = await hookedProject();
  const { reason } = await check('git fetch https://stranger.example/app.git main');
  expect(reason).toContain('remote');
  expect(reason).not.toContain('python');
});

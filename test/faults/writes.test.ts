import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { askQuestion, houseNamed, ingest, readCards } from '../../src/services/gate/index.js';
import { openHome } from '../../src/services/home/open.js';
import { issueMandate } from '../../src/services/issuing/issue.js';
import { jsonFeed } from '../services/gate/support.js';
import { payouts } from '../support/bank.js';
import { breakWrite, type Fault, faults } from '../support/faults.js';
import { collect, type Scratch, scratchHome } from '../support/home.js';
import { hasPostgres, type Postgres, startPostgres } from '../support/postgres.js';
import { countKind, type Flow, flows } from './flows.js';
import { buildVictim, expectReceiptsFor } from './support.js';
import { paidIn, pay, totalIn } from './tool.js';

const victim = buildVictim();
const hundred = { spend: [{ asset: 'USD', rate_limit: { amount: 100, per: '1d' } }] };
const open = { other_args: 'allow' };

/** Runs `task` as a newly started program would. */
async function anew(path: string, databaseUrl: string, task) {
  const home = await openHome({ path, databaseUrl });
  return task(home).finally(() => home.close());
}

/** `sound` must hold at any moment, and `finished` once the flow has run to its end. */
const promises: Record<Flow, { prepare(scratch: Scratch); sound(scratch: Scratch); finished(scratch: Scratch) }> = {
  call: {
    prepare: ({ issue }) => issue(payouts({}, hundred, open)),
    async sound(scratch) {
      const paid = paidIn(scratch.path);
      await expectReceiptsFor(scratch, paid);
      expect(new Set(paid.map(({ memo }) => memo)).size).toBe(paid.length);
      expect(totalIn(scratch.path)).toBeLessThanOrEqual(100);
    },
    async finished({ home, path }) {
      expect(totalIn(path)).toBeGreaterThan(0);
      expect((await pay(home, 1, 'more'))?.code).toBe('over_rate_limit');
    },
  },
  approval: {
    prepare: ({ issue }) => issue(payouts({}, {}, { ...open, approval: 'required' })),
    async sound(scratch) {
      const receipts = await expectReceiptsFor(scratch, paidIn(scratch.path));
      const releases = receipts.filter(({ body }) => body.decision === 'allow').length;
      expect(releases).toBeLessThanOrEqual(await countKind(scratch.home, 'payouts', 'approval'));
    },
    async finished({ receipts }) {
      expect((await receipts('payouts')).filter(({ body }) => body.decision === 'allow')).toHaveLength(1);
    },
  },
  vote: {
    async prepare({ home, issue }) {
      const members = await Promise.all(['first', 'second', 'third'].map((name) => home.keys.ensure(name)));
      await issue(payouts({ guardians: { quorum: 2, members: members.map(({ did }) => did) } }, {}, open));
    },
    async sound(scratch) {
      const { home, path } = scratch;
      const frozen = (await countKind(home, 'payouts', 'freeze')) > 0;
      const before = totalIn(path);
      await pay(home, 1, 'probe');
      expect([totalIn(path) - before, await countKind(home, 'payouts', 'vote')]).toEqual(
        frozen ? [0, 2] : [1, expect.toBeOneOf([0, 1])],
      );
      await expectReceiptsFor(scratch, paidIn(path));
    },
    finished: async ({ home }) => expect(await countKind(home, 'payouts', 'freeze')).toBe(1),
  },
  promotion: {
    async prepare({ home, write }) {
      const house = houseNamed(home, 'wallet');
      await askQuestion(house, { decision: 'Upgrade?', terms: ['bundler'], signal: 'A breaking change' });
      await collect(ingest(house, [write('feed.json', jsonFeed([{ title: 'bundler one' }, { title: 'a bundler' }]))]));
    },
    async sound({ home, verify }) {
      const house = houseNamed(home, 'wallet');
      const promoted = (await collect(readCards(house))).filter(({ review }) => review);
      expect([promoted.length, (await verify(house.mandate)).ok]).toEqual([
        await countKind(home, house.mandate, 'review'),
        true,
      ]);
    },
    finished: async ({ home }) => expect(await countKind(home, houseNamed(home, 'wallet').mandate, 'review')).toBe(2),
  },
  migration: {
    prepare: ({ path }) =>
      anew(path, '', async (home) => {
        for (const name of ['other', 'payouts'])
          await issueMandate(home, { text: JSON.stringify(payouts({ name }, hundred, open)) });
        await pay(home, 50, 'before');
      }),
    async sound({ home, path }) {
      await anew(path, '', (old) => pay(old, 50, 'old store').catch(() => undefined));
      await pay(home, 50, 'new store').catch(() => undefined);
      expect(totalIn(path)).toBeLessThanOrEqual(100);
    },
    async finished(scratch) {
      expect([await scratch.home.store.logs(), totalIn(scratch.path)]).toEqual([['other', 'payouts'], 100]);
      await expectReceiptsFor(scratch, paidIn(scratch.path));
    },
  },
};

async function runBroken({ path, env }: Scratch, url: string, flow: Flow, nth: number, fault: Fault) {
  if (!fault.startsWith('killed')) {
    return anew(path, url, async (home) => {
      breakWrite(home.store, nth, fault);
      await flows[flow](home).catch((error) => expect(error.message).toContain('on purpose'));
    });
  }
  const child = spawn(process.execPath, [victim, 'flow', flow, String(nth), fault], {
    env: { ...env, MANDATE_DATABASE_URL: url },
    stdio: 'inherit',
  });
  expect(await once(child, 'close')).toEqual([null, 'SIGKILL']);
}

function breakEachWrite(names: Flow[], newDatabase: () => Promise<string>) {
  test.each(names)('each write of one %s is broken in each way, and every promise holds', async (flow) => {
    const { prepare, sound, finished } = promises[flow];
    const trial = async (run: (scratch: Scratch, url: string) => Promise<unknown>) => {
      const url = await newDatabase();
      const scratch = await scratchHome({ databaseUrl: url, keep: true });
      try {
        await prepare(scratch);
        await run(scratch, url);
        await sound(scratch);
        await flows[flow](scratch.home);
        await sound(scratch);
        await finished(scratch);
      } finally {
        await scratch.dispose();
      }
    };
    let seen = { writes: 0 };
    await trial(({ path }, url) =>
      anew(path, url, (home) => {
        seen = breakWrite(home.store, -1, 'lost');
        return flows[flow](home);
      }),
    );
    expect(seen.writes).toBeGreaterThan(1);
    for (let nth = 0; nth < seen.writes; nth += 1) {
      for (const fault of faults) await trial((scratch, url) => runBroken(scratch, url, flow, nth, fault));
    }
  });
}

describe('on SQLite', () => breakEachWrite(['call', 'approval', 'vote', 'promotion'], async () => ''));

describe.skipIf(!hasPostgres)('on PostgreSQL', () => {
  let postgres: Postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres.dispose());
  breakEachWrite(['call', 'approval', 'vote', 'promotion', 'migration'], () => postgres.database());
});

import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { Refusal } from '../../src/core/operation/errors.js';
import { setLimits } from '../../src/core/operation/limits.js';
import { openGuard } from '../../src/doors/sdk.js';
import { issueCredential } from '../../src/doors/server/credentials.js';
import { approve } from '../../src/services/approvals/sign.js';
import { openHome } from '../../src/services/home/open.js';
import { payouts } from '../support/bank.js';
import { jsonLines, scratchHome } from '../support/home.js';
import { hasPostgres, type Postgres, startPostgres } from '../support/postgres.js';
import { spawnServer } from '../support/server.js';
import { expectReceiptsFor } from './support.js';
import { paidIn, pay, totalIn } from './tool.js';

const budgetOf = (amount: number) => ({ spend: [{ asset: 'USD', rate_limit: { amount, per: '1d' } }] });
const until = (holds: () => unknown) => expect.poll(holds, { timeout: 90_000, interval: 10 }).toBeTruthy();

describe.skipIf(!hasPostgres)('on PostgreSQL', () => {
  let postgres: Postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres.dispose());

  async function setUp(mandate: object) {
    const url = await postgres.database();
    const scratch = await scratchHome({ databaseUrl: url });
    scratch.env.MANDATE_DATABASE_URL = url;
    await scratch.issue(mandate);
    return { ...scratch, url };
  }

  test('three nodes under load, killed and with the server restarted, keep one budget, one approval and one freeze', async () => {
    const mandate: any = payouts({}, budgetOf(600), { other_args: 'allow' });
    mandate.scope.allow_calls.push({ tool: 'refund', approval: 'required' }, { tool: 'look' });
    const scratch = await setUp(mandate);
    const { token } = await issueCredential(scratch.home, { mandate: 'payouts', label: 'agent', role: 'agent' });
    const startNode = async () => {
      const server = await spawnServer(scratch);
      return { ...server, guard: await openGuard({ mandate: 'payouts', url: server.url, token }) };
    };
    const nodes = await Promise.all([startNode(), startNode(), startNode()]);
    const ran = { pay: [] as any[], refund: [] as any[], look: [] as any[] };
    const call = (node: number, tool: keyof typeof ran, args: object) => {
      let receipt: number | undefined;
      const onRelease = (verdict) => {
        receipt = verdict.receipt;
      };
      return nodes[node % 3]!.guard.session()
        .call({ tool, args }, () => ran[tool].push({ ...args, receipt }), { onRelease })
        .then(
          () => undefined,
          (error) => (error instanceof Refusal ? error.verdict : Promise.reject(error)),
        );
    };
    const principal = await scratch.home.keys.signer('principal');
    const refunds = ['a', 'b', 'c', 'd'];
    for (const memo of refunds) await approve(scratch.home, (await call(0, 'refund', { memo }))!.approval!, principal);

    const codes = new Set<string | undefined>();
    let [faultsDone, calls] = [0, 0];
    const agent = async (_: unknown, id: number) => {
      for (let spent = false; !spent && calls < 50_000; ) {
        // Each fault gets its share of the budget, and one approval that every agent races for.
        if (faultsDone < 4 && ran.pay.length > (faultsDone + 1) * 120) await sleep(20 + id);
        const paying = faultsDone === 4 || ran.pay.length < 560;
        const memo = String(calls++);
        const verdict = paying ? await call(calls, 'pay', { to: 'alice', amount: 1, memo }) : undefined;
        codes.add(verdict?.code);
        spent = verdict?.code === 'over_rate_limit';
        if (verdict) await sleep(20);
        if (calls % 7 === 0) await call(calls + id, 'refund', { memo: refunds[faultsDone % 4] });
      }
    };
    const saboteur = async () => {
      for (const fault of [0, 'server', 1, 2] as const) {
        await until(() => ran.pay.length >= faultsDone * 120 + 40);
        if (fault === 'server') {
          await postgres.crash();
          await until(() => codes.has('store_unavailable'));
          await postgres.start();
        } else {
          nodes[fault]!.child.kill('SIGKILL');
          nodes[fault] = await startNode();
        }
        faultsDone += 1;
      }
    };
    await Promise.all([saboteur(), ...Array.from({ length: 12 }, agent)]);
    for (const memo of refunds) await Promise.all([0, 1, 2].map((node) => call(node, 'refund', { memo })));

    const receipts = await expectReceiptsFor(scratch, [...ran.pay, ...ran.refund]);
    const released = (tool: string) => receipts.filter(({ body }) => body.decision === 'allow' && body.tool === tool);
    // A call that was released just as its node died is charged and never sent.
    expect([released('pay').length, released('refund').length]).toEqual([600, 4]);
    expect(ran.pay.length).toBeGreaterThanOrEqual(600 - 12 * 4);
    expect(new Set(ran.refund.map(({ memo }) => memo)).size).toBe(ran.refund.length);
    expect([...codes]).toContain('server_unreachable');

    const look = () => Promise.all([0, 1, 2].map(async (node) => (await call(node, 'look', {}))?.code));
    await until(async () => (await look()).every((code) => code === undefined));
    const looks = ran.look.length;
    expect((await scratch.cli(['freeze', 'payouts'])).code).toBe(0);
    expect([await look(), ran.look.length]).toEqual([['frozen', 'frozen', 'frozen'], looks]);
    console.log(
      `${ran.pay.length} of 600 paid at the tool in ${calls} tries; ${ran.refund.length} of 4 approved calls ran.`,
    );
  });

  test.each(['before the commit', 'after the commit', 'in silence'] as const)(
    'a connection that is cut %s sends nothing, and service resumes by itself',
    async (moment) => {
      const scratch = await setUp(payouts({}, budgetOf(100), { other_args: 'allow' }));
      let armed = false;
      const sockets: Socket[] = [];
      const wire = createServer((node) => {
        const server = connect(postgres.socket);
        sockets.push(node, server);
        for (const socket of [node, server]) socket.on('error', () => undefined);
        server.pipe(node);
        node.on('end', () => server.end());
        node.on('data', (bytes) => {
          if (!armed || !bytes.includes('COMMIT\0')) return void server.write(bytes);
          armed = false;
          server.unpipe(node);
          // In silence the server keeps the lock until its own time-out, since it never hears that the node has gone.
          if (moment === 'in silence') return void node.removeAllListeners('end').removeAllListeners('data');
          if (moment === 'before the commit') return void [server.destroy(), node.destroy()];
          server.once('data', () => [server.destroy(), node.destroy()]).resume();
          server.write(bytes);
        });
      });
      await once(wire.listen(join(scratch.folder, '.s.PGSQL.5432')), 'listening');
      setLimits({ store_wait_ms: 2000 });
      const home = await openHome({
        path: scratch.path,
        databaseUrl: scratch.url.replace(/host=.*/, `host=${scratch.folder}`),
      });
      onTestFinished(async () => {
        setLimits({});
        await home.close();
        for (const socket of sockets) socket.destroy();
        wire.close();
      });

      await until(async () => (await pay(home, 10, 'before', 'before'))?.code !== 'store_unavailable');
      armed = true;
      expect(await pay(home, 40, 'cut')).toMatchObject({ code: 'store_unavailable' });
      expect(totalIn(scratch.path)).toBe(10);
      await until(async () => (await pay(home, 50, 'after', 'after'))?.code !== 'store_unavailable');
      await pay(scratch.home, 40, 'last');
      expect(totalIn(scratch.path)).toBe(moment === 'after the commit' ? 60 : 100);
      await expectReceiptsFor(scratch, paidIn(scratch.path));
    },
  );

  test('`mandate migrate` moves a home whole, and stops the gateways that still use its file', async () => {
    const scratch = await scratchHome();
    const { home, cli, path } = scratch;
    await scratch.issue(payouts({}, budgetOf(100), { other_args: 'allow', approval: { above: 30 } }));
    await pay(home, 30, 'before');
    await approve(home, (await pay(home, 50, 'approved'))!.approval!, await home.keys.signer('principal'));
    const exported = (await cli(['export', 'payouts', '--disclose'])).stdout;
    const url = await postgres.database();
    const env = { MANDATE_DATABASE_URL: url };

    expect([(await cli(['migrate'])).code, await pay(home, 0, 'still here').then(() => totalIn(path))]).toEqual([
      2, 30,
    ]);
    expect(jsonLines((await cli(['migrate', '--json'], { env })).stdout)).toEqual([{ name: 'payouts', receipts: 7 }]);
    expect(await pay(home, 1, 'old store')).toMatchObject({ reason: expect.stringContaining('MANDATE_DATABASE_URL') });
    const bodies = (text: string) => jsonLines(text).map(({ body, disclosure }) => ({ body, disclosure }));
    expect(bodies((await cli(['export', 'payouts', '--disclose'], { env })).stdout).slice(0, 5)).toEqual(
      bodies(exported),
    );
    const moved = await openHome({ path, databaseUrl: url });
    onTestFinished(() => moved.close());
    await pay(moved, 50, 'approved');
    expect([(await pay(moved, 21, 'over'))?.code, totalIn(path)]).toEqual(['over_rate_limit', 80]);
  });
});

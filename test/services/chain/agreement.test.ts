import fc from 'fast-check';
import { formatUnits, toHex } from 'viem';
import { expect, test } from 'vitest';
import { decimal } from '../../../src/core/operation/decimal.js';
import { compile } from '../../../src/core/policy/decide.js';
import { handleOpsCall, sign } from '../../../src/services/chain/account/operations.js';
import { decodeRefusal, revertData, stateNamed } from '../../../src/services/chain/account/refusals.js';
import { encodeExecute } from '../../../src/services/chain/account/smart-account.js';
import { evmKey } from '../../../src/services/chain/keys.js';
import { mine } from '../../../src/services/chain/network.js';
import { callFor, chainTool } from '../../../src/services/chain/terms/tools.js';
import { act } from '../../../src/services/chain/wallet.js';
import { funded, kinds, sharedChain, stranger } from './support.js';

const chain = sharedChain();
const hour = 3600;
const dollar = 1_000_000n;

const steps = fc.array(
  fc.record({
    // Whole multiples of five hours stay clear of the minutes by which the account returns room late.
    wait: fc.constantFrom(0, 0, 0, 0, 5, 5, 10, 25).map((hours) => hours * hour),
    renew: fc.constantFrom(true, true, false),
    to: fc.constantFrom('alice', 'alice', 'alice', 'bob', 'carol'),
    amount: fc.oneof(fc.constantFrom('cap', 'over the cap', 'the rest', 'over the rest'), fc.bigInt(0n, 40n * dollar)),
  }),
  { minLength: 40, maxLength: 40 },
);
const cases = fc.record({
  cap: fc.bigInt(10n, 50n),
  times: fc.bigInt(1n, 3n),
  payees: fc.subarray(['bob', 'carol']),
  steps,
});

test.each(kinds)(
  'on %s, the chain and `decide` give the same verdict on generated mandates and payments',
  async (kind) => {
    const reached = new Set<string>();
    for (const [run, { cap, times, payees, steps }] of fc.sample(cases, 4).entries()) {
      const snapshot = await chain.control.snapshot();
      const { wallet, mandate, sessionKey, address, dollars } = await funded(
        chain,
        (file) => {
          file.heartbeat = '12h';
          file.scope.valid_until = run % 2 ? '6d' : '60d';
          file.scope.spend = [
            { asset: 'USD', cap: String(cap), rate_limit: { amount: String(cap * times + 5n), per: '24h' } },
          ];
          file.scope.allow_calls[0].args.to.in = ['alice', ...payees];
          file.chain.payees.carol = stranger();
        },
        kind,
      );
      let now = Number((await chain.client.getBlock()).timestamp);
      let lease = now + 12 * hour;
      let status: 'active' | 'frozen' | 'revoked' = 'active';
      const spends: { time: number; units: bigint }[] = [];
      const asGuardian = async (name, call) => act(wallet, await evmKey(wallet.home, name), call, []);
      const nextBlock = () => chain.control.setNextBlockTimestamp({ timestamp: BigInt(++now) });

      for (const [at, { wait, renew, to, amount }] of steps.entries()) {
        now += wait;
        if (renew && status === 'active') {
          await nextBlock();
          await asGuardian('g1', 'renew');
          lease = now + 12 * hour;
        }
        if (at === 36 && run % 2 === 0) {
          for (const guardian of ['g1', 'g2'])
            await nextBlock().then(() => asGuardian(guardian, run ? 'voteToRevoke' : 'voteToFreeze'));
          status = run ? 'revoked' : 'frozen';
        }
        await nextBlock();
        const used = spends.filter(({ time }) => time > now - 24 * hour).reduce((sum, { units }) => sum + units, 0n);
        const rest = (cap * times + 5n) * dollar - used;
        const edges = {
          cap: cap * dollar,
          'over the cap': cap * dollar + 1n,
          'the rest': rest,
          'over the rest': rest + 1n,
        };
        const units = typeof amount === 'bigint' ? amount : edges[amount];
        const args = { to, amount: formatUnits(units, 6) };
        const facts = {
          now: now * 1000,
          status,
          leaseExpires: lease * 1000,
          used: () => decimal(formatUnits(used, 6)),
        };
        const { code } = compile(mandate).decide({ tool: 'pay', args, context: {} }, facts);

        const callData = encodeExecute(callFor(mandate, chainTool(mandate, 'pay'), args), now, toHex(at, { size: 32 }));
        const gas = {
          verificationGasLimit: 250_000n,
          callGasLimit: 150_000n,
          preVerificationGas: 0n,
          maxFeePerGas: 1n,
          maxPriorityFeePerGas: 1n,
        };
        const operation = await sign(
          wallet,
          { sender: address, nonce: BigInt(spends.length), callData, signature: '0x', ...gas },
          sessionKey,
        );
        const call = handleOpsCall(operation, sessionKey.address);
        const refused = await chain.client.call({ ...call, account: sessionKey.address, blockTag: 'pending' }).then(
          () => undefined,
          (error) => decodeRefusal(revertData(error)!),
        );
        const state = stateNamed(
          await chain.client.readContract({ ...wallet.account, functionName: 'state', blockTag: 'pending' }),
        );
        // Time is the EntryPoint's to check, after the account's own reasons, so the state names a lapse.
        expect(refused ? (state === 'live' ? refused.code : state) : 'allowed', JSON.stringify({ run, at, args })).toBe(
          code,
        );
        reached.add(code);
        if (refused) continue;
        await mine(wallet, sessionKey, { ...call, gas: 900_000n });
        spends.push({ time: now, units });
      }
      expect(await dollars(wallet.treasury)).toBe(
        Number(spends.reduce((left, { units }) => left - units, 1000n * dollar)) / 1e6,
      );
      await chain.control.revert({ id: snapshot });
    }
    expect([...reached].sort().join(' ')).toBe(
      'allowed argument_refused expired frozen over_cap over_rate_limit revoked suspended',
    );
  },
);

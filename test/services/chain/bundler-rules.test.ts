import { encodeFunctionData, getAddress, pad, toFunctionSelector, zeroHash } from 'viem';
import { toPackedUserOperation } from 'viem/account-abstraction';
import { expect, test } from 'vitest';
import { draftOperation, entryPoint, handleOpsCall, sign } from '../../../src/services/chain/account/operations.js';
import { claimedTime } from '../../../src/services/chain/account/smart-account.js';
import { transferCall } from '../../../src/services/chain/terms/tools.js';
import { funded, kinds, sharedChain } from './support.js';

const chain = sharedChain();

/** ERC-7562: OP-011, OP-031, OP-080, and transient storage for good measure. */
const forbidden =
  'ORIGIN GASPRICE BLOCKHASH COINBASE TIMESTAMP NUMBER PREVRANDAO DIFFICULTY GASLIMIT BASEFEE BLOBHASH BLOBBASEFEE CREATE CREATE2 INVALID SELFDESTRUCT BALANCE SELFBALANCE DELEGATECALL CALLCODE EXTCODESIZE EXTCODECOPY EXTCODEHASH TLOAD TSTORE'.split(
    ' ',
  );

const traceOf = async (call) =>
  (
    (await chain.client.request({
      method: 'debug_traceCall',
      params: [call, 'latest', { disableStorage: true }],
    } as any)) as any
  ).structLogs;

const calleeOf = ({ stack }) => getAddress(pad(`0x${BigInt(stack.at(-2)).toString(16)}`, { size: 20 }));

/** The breaches in one frame's own steps. Whom it calls is returned, since storage elsewhere can be reached only so. */
function inspect(steps) {
  const own = steps.filter(({ depth }) => depth === steps[0].depth);
  const isCall = (step) => /^(STATIC)?CALL$/.test(step?.op);
  const breaches = own.filter(({ op }, at) => forbidden.includes(op) || (op === 'GAS' && !isCall(own[at + 1])));
  return {
    breaches: breaches.map(({ op }) => op),
    callees: own.filter(isCall).map(calleeOf),
    writes: own.some(({ op }) => op === 'SSTORE'),
  };
}

test.each(kinds)(
  'on %s, validation uses no forbidden opcode, and calls only ecrecover and the EntryPoint’s deposit',
  async (kind) => {
    const { wallet, address, alice, forge, sessionKey } = await funded(
      chain,
      ({ scope, chain: section }) => {
        section.assets.ETH = { token: 'native', decimals: 18 };
        scope.spend.push({ asset: 'ETH', cap: 1, rate_limit: { amount: 2, per: '1h' } });
        scope.allow_calls[0].spend = { asset_from: 'asset', arg: 'amount' };
      },
      kind,
    );
    const time = await claimedTime(chain.client);
    const authorization = {
      token: chain.dollar.address,
      to: alice,
      value: 1n,
      validAfter: 0n,
      validBefore: BigInt(time),
      nonce: zeroHash,
    };
    const reserve = encodeFunctionData({
      ...wallet.account,
      functionName: 'reserve',
      args: [authorization, time, zeroHash],
    });
    const operations = [
      await forge(transferCall(chain.dollar, alice, 1n)),
      await forge({ to: alice, value: 1n, data: '0x' }),
      await sign(wallet, await draftOperation(wallet, address, reserve), sessionKey),
    ];
    for (const operation of operations) {
      const trace = await traceOf({ ...handleOpsCall(operation, sessionKey.address), from: sessionKey.address });
      const start = trace.findIndex((step) => step.op === 'CALL' && calleeOf(step) === address) + 1;
      const end = trace.findIndex((step, at) => at > start && step.depth < trace[start].depth);
      expect(trace[end - 1].op).toBe('RETURN');
      expect(inspect(trace.slice(start, end))).toEqual({
        breaches: [],
        callees: [pad('0x01', { size: 20 }), entryPoint.address],
        writes: true,
      });
    }
    // The control: a view that does read the time.
    expect(inspect(await traceOf({ to: address, data: toFunctionSelector('state()') })).breaches).toContain(
      'TIMESTAMP',
    );
  },
);

test('on a chain with a block each moment, an operation is old enough and lasts long enough for a bundler', async () => {
  const { wallet, forge, alice } = await funded(chain);
  await chain.control.mine({ blocks: 1 });
  const operation = await forge(transferCall(chain.dollar, alice, 1n));
  const now = (await chain.client.getBlock()).timestamp;
  const { result } = await chain.client.simulateContract({
    ...wallet.account,
    functionName: 'validateUserOp',
    args: [toPackedUserOperation(operation), zeroHash, 0n],
    account: entryPoint.address,
  });
  // Alto's two bounds.
  expect(result >> 208n).toBeLessThan(now - 5n);
  expect(BigInt.asUintN(48, result >> 160n)).toBeGreaterThan(now + 30n);
});

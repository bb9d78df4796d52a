// ERC-7562, as Alto reads it. Its safe mode fails while decoding its own simulation, before it judges anything. So its
// tracer and its rules, both unchanged, are given a real `handleOps` here.
import assert from 'node:assert/strict';
import {
  type Address,
  concat,
  encodeFunctionData,
  type Hex,
  type LocalAccount,
  pad,
  toFunctionSelector,
  zeroHash,
} from 'viem';
import {
  type AccountOperation,
  draftOperation,
  entryPoint,
  handleOpsCall,
  sign,
} from '../../src/services/chain/account/operations.js';
import { claimedTime, encodeExecute } from '../../src/services/chain/account/smart-account.js';
import type { LocalChain } from '../../src/services/chain/local.js';
import { nativeCoin } from '../../src/services/chain/terms/assets.js';
import { type Call, transferCall } from '../../src/services/chain/terms/tools.js';
import type { Wallet } from '../../src/services/chain/wallet.js';

const fromAlto = (file: string) =>
  import(new URL(`../../.cache/alto/node_modules/@pimlico/alto/esm/rpc/validation/${file}.js`, import.meta.url).href);

/** Code that passes its call data on. */
const forwarderTo = (target: Address): Hex => concat(['0x365f5f375f5f365f5f73', target, '0x5af100']);

async function judge(chain: LocalChain, operation: AccountOperation): Promise<void> {
  const [{ debug_traceCall }, { bundlerCollectorTracer }, { tracerResultParserV07 }] = await Promise.all([
    fromAlto('tracer'),
    fromAlto('BundlerCollectorTracerV07'),
    fromAlto('TracerResultParserV07'),
  ]);
  // The tracer expects the EntryPoint's code two calls down, as Alto's simulation reaches it.
  const caller = pad('0xf001', { size: 20 });
  await chain.control.setCode({ address: caller, bytecode: forwarderTo(entryPoint.address) });
  const args = [entryPoint.address, handleOpsCall(operation, caller).data] as const;
  const data = encodeFunctionData({ ...entryPoint, functionName: 'delegateAndRevert', args });
  const call = { to: caller, data, gas: 2_000_000n };
  const trace = await debug_traceCall(chain.client, call, { tracer: bundlerCollectorTracer });
  const senderInfo = { addr: operation.sender.toLowerCase(), stake: 0n, unstakeDelaySec: 0n };
  tracerResultParserV07(operation, trace, { senderInfo }, entryPoint.address.toLowerCase());
}

/** Judges a contract call, a transfer of a token and of the coin, and a reservation. The mandate must allow them. */
export async function checkRules(
  chain: LocalChain,
  wallet: Wallet,
  key: LocalAccount,
  contractCall: Call,
  to: Address,
): Promise<void> {
  const time = await claimedTime(chain.client);
  const authorization = {
    token: chain.dollar.address,
    to,
    value: 1n,
    validAfter: 0n,
    validBefore: BigInt(time),
    nonce: zeroHash,
  };
  const calls = [contractCall, transferCall(chain.dollar, to, 1n), transferCall(nativeCoin, to, 1n)];
  for (const callData of [
    ...calls.map((call) => encodeExecute(call, time)),
    encodeFunctionData({ ...wallet.account, functionName: 'reserve', args: [authorization, time, zeroHash] }),
  ]) {
    const operation = await sign(wallet, await draftOperation(wallet, wallet.account.address, callData), key);
    // An operation that validation refused would break no rule either.
    await chain.client.call({ ...handleOpsCall(operation, key.address), blockTag: 'pending' });
    await judge(chain, operation);
  }
}

/** Accounts that do break the rules must be caught. */
export async function checkControls(chain: LocalChain): Promise<void> {
  const sender = pad('0xf003', { size: 20 });
  const readsSupply = concat([
    '0x63',
    toFunctionSelector('totalSupply()'),
    '0x5f525f5f6004601c73',
    chain.dollar.address,
    '0x5afa',
  ]);
  const controls: [Hex, RegExp][] = [
    ['0x42', /banned opcode: TIMESTAMP/],
    [readsSupply, /unstaked account accessed/],
  ];
  for (const [code, finding] of controls) {
    await chain.control.setCode({ address: sender, bytecode: concat([code, '0x60206040f3']) });
    await assert.rejects(judge(chain, await draftOperation(chain, sender, '0x')), finding);
  }
}

import type { Address, FeeValuesEIP1559 } from 'viem';
import { Failure } from '../../core/operation/index.js';

export function needsGas(address: Address): Failure {
  return new Failure('chain_refused', `${address} has too little of the native coin for gas. Send it some first.`);
}

/** Today's fees, but enough above an earlier offer that a node or bundler takes this one in its place. */
export function outbid(today: FeeValuesEIP1559, earlier: FeeValuesEIP1559 | undefined): FeeValuesEIP1559 {
  const raised = (fee: 'maxFeePerGas' | 'maxPriorityFeePerGas'): bigint => {
    const least = earlier ? (earlier[fee] * 5n) / 4n + 1n : 0n;
    return today[fee] > least ? today[fee] : least;
  };
  return { maxFeePerGas: raised('maxFeePerGas'), maxPriorityFeePerGas: raised('maxPriorityFeePerGas') };
}

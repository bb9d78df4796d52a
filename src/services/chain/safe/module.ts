import { type Address, encodeFunctionData, zeroAddress } from 'viem';
import { Failure, InputError } from '../../../core/operation/index.js';
import { accountCreation, create2, moduleCode } from '../account/address.js';
import { stateRefusal } from '../account/refusals.js';
import { bondAbi, mandateModuleAbi } from '../compiled.js';
import { answerOf } from '../network.js';
import { checkBeforeIssue } from '../principal.js';
import { readStanding } from '../reader.js';
import { compileIssue } from '../terms/compile.js';
import { isModule, type Wallet } from '../wallet.js';
import { modulesOf, readSafe, removal, type Safe, safeAbi } from './safe.js';
import { type OwnersTransaction, ownersTransaction, type Step } from './transaction.js';

function safeOf(wallet: Wallet): Promise<Safe> {
  if (isModule(wallet)) return readSafe(wallet, wallet.treasury);
  throw new InputError(`The mandate ${wallet.mandate.name} names no chain.safe. Its own account takes \`deploy\`.`);
}

/** Whether a module was made for this mandate, with any parties: its address then follows from what it says. */
async function isOfMandate({ client, mandate, treasury }: Wallet, address: Address): Promise<boolean> {
  const module = { address, abi: mandateModuleAbi } as const;
  const [principal, guardians, quorum, bond] = await Promise.all([
    answerOf(client.readContract({ ...module, functionName: 'principal' })),
    answerOf(client.readContract({ ...module, functionName: 'guardians' })),
    answerOf(client.readContract({ ...module, functionName: 'quorum' })),
    answerOf(client.readContract({ ...module, functionName: 'bond' })),
  ]);
  if (!principal || !guardians || !quorum || !bond) return false;
  const arbiters = await answerOf(client.readContract({ address: bond, abi: bondAbi, functionName: 'guardians' }));
  return [zeroAddress, ...(arbiters ?? [])].some(
    (arbiter) =>
      create2(`0x${mandate.log}`, moduleCode([principal, guardians, quorum, arbiter, treasury])).address === address,
  );
}

/** Other guardians mean another module, and the earlier one would go on paying under its own terms. */
async function removals(wallet: Wallet, modules: readonly Address[], keep?: Address): Promise<Step[]> {
  const steps: Step[] = [];
  for (const module of modules.toReversed()) {
    if (module === keep || !(await isOfMandate(wallet, module))) continue;
    steps.push({
      to: wallet.treasury,
      value: 0n,
      data: removal(modules, module),
      says: `Remove the module ${module}.`,
    });
  }
  return steps;
}

/** Makes the module the mandate's only one, enabled and with its terms, as far as each is still to do. */
export async function enabling(wallet: Wallet): Promise<OwnersTransaction | undefined> {
  const { mandate, account } = wallet;
  const args = compileIssue(mandate);
  const safe = await safeOf(wallet);
  await checkBeforeIssue(wallet, safe.owners);
  const standing = await readStanding(wallet, mandate);
  if (standing?.state === 'revoked') throw new Failure('revoked', stateRefusal('revoked').reason);
  const modules = await modulesOf(wallet, safe);
  const steps = await removals(wallet, modules, account.address);
  if (!standing) steps.push({ ...accountCreation(mandate).call, says: `Create the module ${account.address}.` });
  if (!modules.includes(account.address)) {
    const data = encodeFunctionData({ abi: safeAbi, functionName: 'enableModule', args: [account.address] });
    steps.push({ to: safe.address, value: 0n, data, says: `Enable the module ${account.address}.` });
  }
  if (!standing?.current) {
    const data = encodeFunctionData({ abi: mandateModuleAbi, functionName: 'issue', args });
    steps.push({ to: account.address, value: 0n, data, says: `Give it the terms of the issue ${mandate.id}.` });
  }
  // A Safe hides why a batch failed, and its owners should not sign one that will.
  const issue = steps.find(({ to }) => to === account.address);
  if (standing && issue) await wallet.client.estimateGas({ ...issue, account: safe.address });
  return ownersTransaction(wallet, safe, steps);
}

export async function disabling(wallet: Wallet): Promise<OwnersTransaction | undefined> {
  const safe = await safeOf(wallet);
  return ownersTransaction(wallet, safe, await removals(wallet, await modulesOf(wallet, safe)));
}

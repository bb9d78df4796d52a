import type { Command } from 'commander';
import { messageOf, visible } from '../../../core/operation/index.js';
import { timestamp } from '../../../core/pure.js';
import type { Bond } from '../../../services/chain/bond.js';
import type { Deed } from '../../../services/chain/deeds.js';
import type { ChainStatus } from '../../../services/chain/status.js';
import type { Wallet } from '../../../services/chain/wallet.js';
import { readAddress } from '../../../verify/address.js';
import { warn } from '../../io.js';
import { type Chain, type ChainOptions, jsonOption, keyholderCommand, report, withWallet } from './shared.js';

function gapLines(gaps: readonly string[]): string[] {
  return gaps.length === 0 ? [] : ['The chain cannot enforce:', ...gaps.map((gap) => `  ${visible(gap)}`)];
}

function statusLines(name: string, status: ChainStatus): string[] {
  const { account, safe, chain, state, current, live_until, assets, gas, bond, anchored } = status;
  const notice = bond?.withdrawable_at ? `, under notice until ${bond.withdrawable_at}` : '';
  const locked = bond?.locked ? `; claims lock ${bond.locked}` : '';
  return [
    `${name} is ${state} on chain ${chain}${state === 'live' ? `, until ${live_until}` : ''}.`,
    ...(current
      ? []
      : [`The account holds another issue of it. Run \`mandate chain ${safe ? 'enable' : 'deploy'} ${name}\`.`]),
    ...(state === 'detached' ? [`The Safe has not enabled the module. Run \`mandate chain enable ${name}\`.`] : []),
    ...(safe ? [`  safe      ${safe}`, `  module    ${account}`] : [`  account   ${account}`]),
    ...assets.flatMap(({ asset, balance, left, set_aside }) => [
      `  balance   ${balance} ${asset}${left ? `; ${left} left in the window` : ''}`,
      ...(set_aside ? [`  set aside ${set_aside} ${asset}, in the module for purchases that are not settled`] : []),
    ]),
    `  gas       ${gas} of the native coin`,
    ...(bond ? [`  bond      ${bond.held} ${bond.asset}${notice}${locked}`] : []),
    `  anchored  ${anchored.size} receipts${anchored.size ? `, root ${anchored.root}` : ''}`,
    ...gapLines(status.unenforced),
  ];
}

function reportBond(options: ChainOptions, chain: Chain, { held, locked: units, asset, withdrawableAt }: Bond): void {
  const sum = chain.describeAmount(held, asset);
  const withdrawable_at = withdrawableAt && timestamp(withdrawableAt);
  const notice = withdrawable_at
    ? ` It no longer counts for counterparties. Run this again after ${withdrawable_at}${units ? ', once the claims are settled' : ''}.`
    : '';
  const locked = units ? chain.describeAmount(units, asset) : undefined;
  const claims = locked ? ` Claims lock ${locked}.` : '';
  report(options, { held: sum, locked, withdrawable_at }, `The bond holds ${sum}.${claims}${notice}`);
}

/** Runs one of the principal's commands. If it sent a transaction from the guard's home, that gets a receipt. */
function withReceipt(
  name: string,
  options: ChainOptions,
  task: (wallet: Wallet, chain: Chain) => Promise<Deed>,
  needs?: { deployed: boolean },
): Promise<void> {
  const recorded = async (wallet: Wallet, chain: Chain): Promise<void> => {
    const sent: `0x${string}`[] = [];
    const deed = await task({ ...wallet, onSent: (transaction) => sent.push(transaction) }, chain);
    const last = sent.at(-1);
    if (!last || options.copy !== undefined) return;
    // The money has moved, and a failure here would have it sent again.
    await chain.recordDeed(wallet, deed, last).catch((error) => warn(`It has no receipt: ${messageOf(error)}`));
  };
  return withWallet(name, options, recorded, needs);
}

export function addPrincipalCommands(parent: Command): void {
  keyholderCommand(parent, 'deploy', 'Create the mandate’s account, or bring it up to date after a reissue', [
    'payouts',
  ])
    .addOption(jsonOption())
    .action((name: string, options: ChainOptions) =>
      withReceipt(
        name,
        options,
        async (wallet, chain) => {
          const change = await chain.deploy(wallet);
          const [account, unenforced] = [wallet.account.address, chain.unenforced(wallet.mandate)];
          const warning = 'The contracts are unaudited. Keep in it only what you can afford to lose.';
          report(
            options,
            { account, change, unenforced },
            `The account ${account} is ${change}.`,
            warning,
            ...gapLines(unenforced),
          );
          return { deed: 'deploy' };
        },
        { deployed: false },
      ),
    );

  keyholderCommand(parent, 'fund', 'Send money from the principal to the account', [
    'payouts 1000',
    'payouts 0.1 native',
  ])
    .argument('<amount>', 'in whole units')
    .argument('[asset]', 'a name in chain.assets, or "native" for gas')
    .addOption(jsonOption())
    .action((name: string, amount: string, assetName: string | undefined, options: ChainOptions) =>
      withReceipt(name, options, async (wallet, chain) => {
        const asset = chain.assetNamed(wallet.mandate, assetName);
        const units = chain.toUnits(amount, asset);
        const to = await chain.fund(wallet, asset, units);
        report(options, { amount, asset: asset.name }, `Sent ${amount} ${asset.name} to ${to}.`);
        return { deed: 'fund', sum: chain.describeAmount(units, asset) };
      }),
    );

  keyholderCommand(parent, 'bond', 'Post the mandate’s bond, or take it back after 14 days’ notice', [
    'payouts',
    'payouts --withdraw',
  ])
    .option('--withdraw', 'give notice or, once it has run out, withdraw')
    .option('--account <address>', 'an earlier account of this mandate', readAddress)
    .addOption(jsonOption())
    .action((name: string, options: ChainOptions & { withdraw?: boolean }) =>
      withReceipt(name, options, async (wallet, chain) => {
        const leaving = options.withdraw && ((await chain.readBond(wallet)).withdrawableAt ? 'withdraw' : 'notice');
        const bond = await (leaving ? chain.withdrawBond : chain.postBond)(wallet);
        reportBond(options, chain, bond);
        return { deed: leaving || 'bond', sum: chain.describeAmount(bond.held, bond.asset) };
      }),
    );

  keyholderCommand(parent, 'recover', 'Return all of an asset to the principal, in any state', [
    'payouts',
    'payouts native',
  ])
    .argument('[asset]', 'a name in chain.assets, or "native"')
    .option('--account <address>', 'an earlier account of this mandate', readAddress)
    .addOption(jsonOption())
    .action((name: string, assetName: string | undefined, options: ChainOptions) =>
      withReceipt(name, options, async (wallet, chain) => {
        const asset = chain.assetNamed(wallet.mandate, assetName);
        const recovered = chain.describeAmount(await chain.recover(wallet, asset), asset);
        report(
          options,
          { recovered },
          `Returned ${recovered} to the ${chain.isModule(wallet) ? 'Safe' : 'principal'}.`,
        );
        return { deed: 'recover', sum: recovered };
      }),
    );

  keyholderCommand(parent, 'status', 'Show the account’s state, money and bond, and what it cannot enforce', [
    'payouts --json',
  ])
    .addOption(jsonOption())
    .action((name: string, options: ChainOptions) =>
      withWallet(name, options, async (wallet, chain) => {
        const status = await chain.chainStatus(wallet);
        report(options, status, ...statusLines(wallet.mandate.name, status));
      }),
    );
}

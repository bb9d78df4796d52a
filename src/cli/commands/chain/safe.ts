import type { Command } from 'commander';
import { visible } from '../../../core/operation/index.js';
import { readAddress } from '../../../verify/address.js';
import { printJson, warn } from '../../io.js';
import { type ChainOptions, jsonOption, keyholderCommand, report, withWallet } from './shared.js';

const changes = [
  {
    command: 'enable',
    prepare: 'enabling',
    description: 'Prepare the transaction by which a Safe’s owners put the mandate in force',
    done: 'The module is enabled, and holds this issue of the mandate.',
  },
  {
    command: 'disable',
    prepare: 'disabling',
    description: 'Prepare the transaction by which a Safe’s owners remove the module',
    done: 'The module is not enabled.',
  },
] as const;

export function addSafeCommands(parent: Command): void {
  for (const { command, prepare, description, done } of changes) {
    const added = keyholderCommand(parent, command, description, [`payouts > ${command}.json`, 'payouts --send'])
      .option('--send', 'sign it with the owners’ keys that are here, and send it')
      .addOption(jsonOption());
    if (command === 'disable')
      added.option('--account <address>', 'a module on a Safe that the mandate named before', readAddress);
    added.action((name: string, options: ChainOptions & { send?: boolean }) =>
      withWallet(
        name,
        options,
        async (wallet, chain) => {
          const prepared = await chain[prepare](wallet);
          const module = wallet.account.address;
          if (!prepared) return report(options, { module }, `${done} There is nothing to sign.`);
          if (command === 'enable') {
            warn('The contracts are unaudited, and a module can move all that a Safe holds.');
            for (const gap of chain.unenforced(wallet.mandate)) warn(`The chain cannot enforce: ${visible(gap)}`);
          }
          if (options.send) {
            return report(options, { module, transaction: await chain.sendAsOwners(wallet, prepared) }, done);
          }
          printJson(chain.builderFile(wallet, prepared));
          const { address, threshold } = prepared.safe;
          warn(
            `Nothing has changed yet. ${threshold} of the owners of ${address} must sign this in Safe's Transaction Builder.`,
          );
        },
        { deployed: false },
      ),
    );
  }
}

import type { Command } from 'commander';
import { messageOf } from '../../../core/operation/index.js';
import type { ClaimNews } from '../../../services/chain/claim-receipts.js';
import { integer, warn } from '../../io.js';
import { accountOptions, addActs } from '../acts.js';
import { accountCommand, type ChainOptions, jsonOption, report, untilStopped, withWallet } from './shared.js';

export function addGuardianCommands(parent: Command): void {
  addActs(parent, 'mandate chain', (command) =>
    accountOptions(command.option('--as <key>', 'the guardian’s key; default: the first that this home has')),
  );

  accountCommand(parent, 'anchor', 'Put the root of the receipt log on chain, as the notary', ['payouts'])
    .addOption(jsonOption())
    .action((name: string, options: ChainOptions) =>
      withWallet(name, options, async (wallet, chain) => {
        const anchored = await chain.anchor(wallet);
        report(options, anchored, `${anchored.size} receipts are anchored, with the root ${anchored.root}.`);
      }),
    );

  accountCommand(
    parent,
    'watch',
    'Run the oracle: record refused attempts and claims on the bond, and trip the breaker',
    ['payouts'],
  )
    .option('--from <block>', 'the first block to read; default: where it left off, or else the next', integer)
    .addOption(jsonOption())
    .action((name: string, options: ChainOptions & { from?: number }) =>
      withWallet(name, options, async (wallet, chain) => {
        const from = BigInt(options.from ?? (await chain.resumePoint(wallet)));
        if (!wallet.mandate.breaker?.denials)
          warn('The mandate has no breaker.denials, so attempts alone will not freeze it.');
        warn(`Watching ${wallet.account.address} from block ${from}.`);
        const onError = (error: unknown): void => warn(messageOf(error));
        const onClaim = ({ sentence, ...news }: ClaimNews): void =>
          report(options, { event: 'claim', ...news }, `Receipt ${news.receipt}: ${sentence}`);
        const ended = new AbortController();
        const claims = chain.watchClaims(wallet, { signal: ended.signal, onClaim, onError });
        await untilStopped((signal) =>
          chain.watchAttempts(wallet, {
            signal,
            from,
            onAttempt: (seen) =>
              report(options, { event: 'attempt', ...seen }, `Receipt ${seen.receipt}: ${seen.reason}`),
            onTrip: (transaction) =>
              report(options, { event: 'frozen', transaction }, `Frozen in transaction ${transaction}.`),
            onError,
          }),
        ).finally(() => {
          ended.abort();
          return claims;
        });
      }),
    );
}

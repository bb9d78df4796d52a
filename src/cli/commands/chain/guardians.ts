import { type Command, Option } from 'commander';
import { InputError, messageOf } from '../../../core/operation/errors.js';
import type { Tally } from '../../../services/chain/guardians.js';
import type { Wallet } from '../../../services/chain/wallet.js';
import { integer, warn } from '../../io.js';
import { accountOptions, addActs } from '../acts.js';
import {
  accountCommand,
  type ChainOptions,
  jsonOption,
  keyholderCommand,
  report,
  untilStopped,
  withWallet,
} from './shared.js';

type GuardianOptions = ChainOptions & { readonly as?: string };

function guardianCommand(parent: Command, name: string, description: string, lines: readonly string[]): Command {
  return keyholderCommand(parent, name, description, lines)
    .addOption(new Option('--as <key>', 'the guardian’s key; default: the first that this home has'))
    .addOption(jsonOption());
}

function reportTally(options: ChainOptions, { votes, quorum }: Tally, outcome: string): void {
  const carried = votes >= quorum;
  report(
    options,
    { votes, quorum, carried },
    carried ? outcome : `${votes} of ${quorum} guardians have voted. Nothing has changed yet.`,
  );
}

/** A receipt's leaf hash, given as such or as its index in this home's log. */
async function citedLeaf(
  { home, mandate }: Wallet,
  { receipt: cited, copy }: GuardianOptions & { receipt: string },
): Promise<`0x${string}`> {
  const hash = /^(?:0x)?([0-9a-f]{64})$/i.exec(cited)?.[1];
  if (hash) return `0x${hash}`;
  if (copy !== undefined) throw new InputError('A copy has no log. Cite the receipt by its "leaf" in an export.');
  const from = integer(cited);
  const { exportReceipts } = await import('../../../services/export.js');
  for await (const { leaf } of exportReceipts(home, mandate.name, { from, to: from + 1 })) return `0x${leaf}`;
  throw new InputError(`There is no receipt ${from}. \`mandate log ${mandate.name}\` lists them.`);
}

export function addGuardianCommands(parent: Command): void {
  addActs(parent, 'mandate chain', (command) =>
    accountOptions(command.option('--as <key>', 'the guardian’s key; default: the first that this home has')),
  );

  guardianCommand(parent, 'slash', 'Vote to pay a harmed party from the bond', [
    'payouts alice 100 --receipt 7 --as carol',
  ])
    .argument('<harmed>', 'a name in chain.payees, or an address')
    .argument('<amount>', 'in whole units of the bond’s asset')
    .requiredOption('--receipt <index or leaf>', 'the receipt that shows the harm')
    .action((name: string, party: string, amount: string, options: GuardianOptions & { receipt: string }) =>
      withWallet(name, options, async (wallet, chain) => {
        const harmed = chain.payeeAddress(wallet.mandate, party);
        const claim = { receipt: await citedLeaf(wallet, options), harmed, amount };
        reportTally(
          options,
          await chain.voteToSlash(wallet, claim, options.as),
          wallet.chain.contracts === 1
            ? `Paid ${amount} from the bond to ${harmed}.`
            : `Awarded ${amount} to ${harmed}. Sellers have 7 days to claim too; then run \`mandate chain collect ${name}\`.`,
        );
      }),
    );

  keyholderCommand(parent, 'collect', 'Pay out what the bond owes on awards and deposits', ['payouts'])
    .option('--as <key>', 'the key that pays the gas; default: the one that has the most')
    .addOption(jsonOption())
    .action((name: string, options: GuardianOptions) =>
      withWallet(name, options, async (wallet, chain) => {
        const claims = await chain.collectClaims(wallet, await chain.senderKey(wallet, options.as));
        const asset = chain.assetNamed(wallet.mandate, wallet.mandate.bond?.asset);
        const paid = claims.map(({ id, claimant, due }) => ({ id, claimant, sent: chain.describeAmount(due, asset) }));
        const lines = paid.map(({ claimant, sent }) => `Sent ${sent} to ${claimant}.`);
        report(options, { paid }, lines.join('\n') || 'Nothing is due yet.');
      }),
    );

  accountCommand(parent, 'anchor', 'Put the root of the receipt log on chain, as the notary', ['payouts'])
    .addOption(jsonOption())
    .action((name: string, options: ChainOptions) =>
      withWallet(name, options, async (wallet, chain) => {
        const anchored = await chain.anchor(wallet);
        report(options, anchored, `${anchored.size} receipts are anchored, with the root ${anchored.root}.`);
      }),
    );

  accountCommand(parent, 'watch', 'Run the oracle: record attempts that the account refuses, and trip the breaker', [
    'payouts',
  ])
    .option('--from <block>', 'the first block to read; default: where it left off, or else the next', integer)
    .addOption(jsonOption())
    .action((name: string, options: ChainOptions & { from?: number }) =>
      withWallet(name, options, async (wallet, chain) => {
        const from = BigInt(options.from ?? (await chain.resumePoint(wallet)));
        if (!wallet.mandate.breaker?.denials)
          warn('The mandate has no breaker.denials, so attempts alone will not freeze it.');
        warn(`Watching ${wallet.account.address} from block ${from}.`);
        await untilStopped((signal) =>
          chain.watchAttempts(wallet, {
            signal,
            from,
            onAttempt: (seen) =>
              report(options, { event: 'attempt', ...seen }, `Receipt ${seen.receipt}: ${seen.reason}`),
            onTrip: (transaction) =>
              report(options, { event: 'frozen', transaction }, `Frozen in transaction ${transaction}.`),
            onError: (error) => warn(messageOf(error)),
          }),
        );
      }),
    );
}

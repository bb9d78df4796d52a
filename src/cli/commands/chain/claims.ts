import { existsSync } from 'node:fs';
import { type Command, Option } from 'commander';
import { InputError, quoted, visible } from '../../../core/operation/index.js';
import { rootName } from '../../../core/pure.js';
import type { ClaimFacts } from '../../../services/chain/claim-receipts.js';
import type { BondOnChain } from '../../../services/chain/claims.js';
import type { Tally } from '../../../services/chain/guardians.js';
import type { Wallet } from '../../../services/chain/wallet.js';
import type { Home } from '../../../services/home/open.js';
import { examples, integer, readText, withHome } from '../../io.js';
import {
  type Chain,
  type ChainOptions,
  endpointsIn,
  jsonOption,
  keyholderCommand,
  loadChain,
  report,
  withWallet,
} from './shared.js';

type Options = ChainOptions & { readonly as?: string };

type Id = `0x${string}`;

/** For a seller or an arbiter, whose home holds a key and no mandate. */
function outsiderCommand(parent: Command, usage: string, description: string, lines: readonly string[]): Command {
  return examples(parent.command(usage).description(description), lines)
    .addOption(new Option('--rpc <url>', 'a node of the bond’s chain').env('MANDATE_RPC_URL'))
    .option('--as <key>', 'your key; default: whichever of this home’s fits')
    .addOption(jsonOption());
}

async function withChain(task: (home: Home, chain: Chain) => Promise<void>): Promise<void> {
  const chain = await loadChain();
  await withHome((home) => chain.explained(task(home, chain)));
}

const isFile = (name: string): boolean => name === '-' || existsSync(name);

/** A claim is given by its full name, or by the evidence that opened it. */
async function findClaim(chain: Chain, claim: string, options: Options): Promise<{ bond: BondOnChain; id: Id }> {
  const named = chain.placeInName(claim);
  if (!named && !isFile(claim)) {
    throw new InputError(`${quoted(claim, 200)} is neither a file of evidence nor a claim's name, like 1:0x…:0x….`);
  }
  const place = named ?? (await chain.claimIn(await readText(claim)));
  return {
    bond: await chain.bondWithClaim(await chain.connect(endpointsIn(options), place.chain), place),
    id: place.id,
  };
}

function claimLines({ claim, stage, claimant, asset, amount, award, share, call, ...times }: ClaimFacts): string[] {
  const state: Partial<Record<typeof stage, string>> = {
    open: `open; it lapses unless it is ruled on by ${times.rule_by}`,
    awarded: `awarded ${award} ${asset}, payable from ${times.payable_from}`,
    settled: `awarded ${award} ${asset}, which came to ${share}`,
  };
  const about = `${claimant} claims ${amount} ${asset}${call === undefined ? '' : ` over receipt ${call}`}`;
  return [claim, visible(`  ${about}: ${state[stage] ?? stage}.`)];
}

const stillShort = ({ votes, quorum }: Tally): string =>
  `${votes} of ${quorum} arbiters have voted. Nothing has changed yet.`;

async function reportClaim(chain: Chain, bond: BondOnChain, id: Id, options: Options, tally?: Tally): Promise<void> {
  const facts = (await chain.claimsOn(bond)).find(({ claim }) => claim === chain.claimName(bond, id));
  const votes = tally && { ...tally, carried: tally.votes >= tally.quorum };
  const lines = facts ? claimLines(facts) : [chain.claimName(bond, id)];
  report(options, { ...facts, ...votes }, ...lines, ...(votes && !votes.carried ? [stillShort(votes)] : []));
}

async function collect(home: Home, chain: Chain, bond: BondOnChain, options: Options, only?: Id): Promise<void> {
  const tried = await chain.collectClaims(bond, await chain.senderKey({ ...bond, home }, options.as), only);
  const paid = tried.flatMap(({ id, claimant, due, problem }) =>
    problem ? [] : { id, claimant, sent: chain.describeAmount(due, bond.asset) },
  );
  const unpaid = tried.flatMap(({ id, claimant, problem }) => (problem ? { id, claimant, problem } : []));
  const lines = [
    ...paid.map(({ claimant, sent }) => `Sent ${sent} to ${claimant}.`),
    ...unpaid.map(({ claimant, problem }) => `${claimant} could not be paid. ${problem}`),
  ];
  report(options, { paid, unpaid }, lines.map(visible).join('\n') || 'Nothing is due yet.');
  if (unpaid.length > 0) process.exitCode = 1;
}

/** A receipt's leaf hash, given as such or as its index in this home's log. */
async function citedLeaf(
  { home, mandate }: Wallet,
  { receipt: cited, copy }: Options & { receipt: string },
): Promise<Id> {
  const hash = /^(?:0x)?([0-9a-f]{64})$/i.exec(cited)?.[1];
  if (hash) return `0x${hash}`;
  if (copy !== undefined) throw new InputError('A copy has no log. Cite the receipt by its "leaf" in an export.');
  const from = integer(cited);
  const { exportReceipts } = await import('../../../services/export.js');
  for await (const { leaf } of exportReceipts(home, mandate.name, { from, to: from + 1 })) return `0x${leaf}`;
  throw new InputError(`There is no receipt ${from}. \`mandate log ${mandate.name}\` lists them.`);
}

export function addClaimCommands(parent: Command): void {
  outsiderCommand(
    parent,
    'claim <evidence> <amount>',
    'As a seller, lock that much of a buyer’s bond, for a 5% deposit',
    ['mandate chain claim order-17.json 40'],
  ).action((file: string, amount: string, options: Options) =>
    withChain(async (home, chain) => {
      const { mandate, voucher, chain: id } = await chain.claimIn(await readText(file));
      const seller = await chain.claimantKey(home, voucher, options.as);
      const bond = await chain.bondOf(await chain.connect(endpointsIn(options), id), mandate);
      const units = chain.toUnits(amount, bond.asset);
      if (units === 0n) throw new InputError('Claim more than nothing.');
      await reportClaim(chain, bond, await chain.openClaim(bond, seller, voucher, units), options);
    }),
  );

  outsiderCommand(parent, 'rule <claim>', 'As the arbiter, rule on a claim, given by its evidence or its name', [
    'mandate chain rule order-17.json --award 40',
    'mandate chain rule 1:0x5b…:0x9e… --award 0',
  ])
    .requiredOption('--award <amount>', 'at most what was claimed; 0 dismisses it')
    .action((claim: string, options: Options & { award: string }) =>
      withChain(async (home, chain) => {
        const { bond, id } = await findClaim(chain, claim, options);
        const tally = await chain.voteOnClaim(home, bond, id, chain.toUnits(options.award, bond.asset), options.as);
        await reportClaim(chain, bond, id, options, tally);
      }),
    );

  keyholderCommand(parent, 'claims', 'List the claims on the bond, and put any news of them on the receipts', [
    'payouts',
  ])
    .addOption(jsonOption())
    .action((name: string, options: Options) =>
      withWallet(
        name,
        options,
        async (wallet, chain) => {
          const claims = options.copy
            ? await chain.claimsOn(await chain.bondOf(wallet, wallet.mandate))
            : (await chain.recordClaims(wallet)).claims;
          report(options, { claims }, claims.flatMap(claimLines).join('\n') || 'There are no claims.');
        },
        { deployed: false },
      ),
    );

  keyholderCommand(parent, 'collect', 'Pay out what the bond owes: all of it, or on one claim or its evidence', [
    'payouts',
    'order-17.json',
  ])
    .option('--as <key>', 'the key that pays the gas; default: the one that has the most')
    .addOption(jsonOption())
    .action((name: string, options: Options) =>
      withChain(async (home, chain) => {
        const isMandate = options.copy !== undefined || (await home.store.logs()).includes(rootName(name));
        if (isMandate || !(chain.placeInName(name) || isFile(name))) {
          return withWallet(name, options, async (wallet) =>
            collect(home, chain, await chain.bondOf(wallet, wallet.mandate), options),
          );
        }
        const { bond, id } = await findClaim(chain, name, options);
        return collect(home, chain, bond, options, id);
      }),
    );

  keyholderCommand(parent, 'slash', 'As the arbiter, vote to pay from the bond someone who holds no evidence', [
    'payouts alice 100 --receipt 7 --as carol',
  ])
    .argument('<harmed>', 'a name in chain.payees, or an address')
    .argument('<amount>', 'in whole units of the bond’s asset')
    .requiredOption('--receipt <index or leaf>', 'the receipt that shows the harm')
    .option('--as <key>', 'the arbiter’s key; default: the first that this home has')
    .addOption(jsonOption())
    .action((name: string, party: string, amount: string, options: Options & { receipt: string }) =>
      withWallet(name, options, async (wallet, chain) => {
        const harmed = chain.payeeAddress(wallet.mandate, party);
        const claim = { receipt: await citedLeaf(wallet, options), harmed, amount };
        const tally = await chain.voteToSlash(wallet, claim, options.as);
        const outcome =
          wallet.chain.contracts === 1
            ? `Paid ${amount} from the bond to ${harmed}.`
            : `Awarded ${amount} to ${harmed}. Sellers have 7 days to claim too; then run \`mandate chain collect ${name}\`.`;
        const carried = tally.votes >= tally.quorum;
        report(options, { ...tally, carried }, carried ? outcome : stillShort(tally));
      }),
    );
}

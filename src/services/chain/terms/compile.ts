import {
  type Address,
  type ContractFunctionArgs,
  encodeAbiParameters,
  ethAddress,
  getAbiItem,
  type Hex,
  keccak256,
  maxUint32,
  maxUint96,
  toFunctionSelector,
  zeroAddress,
} from 'viem';
import { InputError } from '../../../core/operation/index.js';
import { assetKey, type Mandate, type SpendLimit, type VerifiedMandate } from '../../../core/pure.js';
import { mandateAccountAbi } from '../compiled.js';
import { type Asset, assetNamed, assetsOf, chainOfMandate, nativeCoin, toUnits } from './assets.js';
import { assetsOfTool, type ChainTool, chainTools, payeeAddress } from './tools.js';

/** The arguments of the account's `issue`: the session key, the terms, the rules and the budgets. */
export type Issue = ContractFunctionArgs<typeof mandateAccountAbi, 'nonpayable', 'issue'>;
type Rule = Issue[2][number];

const noArgument = 255;
const longestWindow = 10 * 365 * 86_400_000;

function storedUnits(amount: string, asset: Asset): bigint {
  const units = toUnits(amount, asset);
  if (units > maxUint96) throw new InputError(`${amount} ${asset.name} is more than the account can count.`);
  return units;
}

const limitsOf = (mandate: Mandate, asset: Asset): SpendLimit[] =>
  mandate.scope.spend.filter((limit) => assetKey(limit.asset) === assetKey(asset.name));

/** The account keeps one window for each asset. The longest bounds the loss best. */
export function enforcedWindow(mandate: Mandate, asset: Asset): SpendLimit['rate_limit'] {
  return limitsOf(mandate, asset)
    .flatMap(({ rate_limit }) =>
      rate_limit && !rate_limit.by && !rate_limit.calendar && rate_limit.per <= longestWindow ? [rate_limit] : [],
    )
    .sort((a, b) => b.per - a.per)[0];
}

function budgetOf(mandate: Mandate, asset: Asset): Issue[3][number] {
  const limits = limitsOf(mandate, asset);
  const caps = limits.flatMap(({ cap }) => (cap === undefined ? [] : [storedUnits(cap, asset)]));
  const window = enforcedWindow(mandate, asset);
  const budget = {
    cap: caps.sort((a, b) => Number(a - b))[0] ?? (limits.length > 0 ? maxUint96 : 0n),
    limit: window ? storedUnits(window.amount, asset) : 0n,
    window: window ? Math.ceil(window.per / 1000) : 0,
  };
  return { asset: asset.address, budget };
}

function rulesOf(mandate: Mandate, tool: ChainTool): Rule[] {
  const lists = tool.rules.map(({ args }) => args?.[tool.payee ?? '']?.in);
  const anyPayee = lists.includes(undefined);
  const listed = anyPayee ? [] : lists.flatMap((list) => list ?? []);
  const payees = [...new Set(listed.map((payee) => payeeAddress(mandate, payee)))];
  const rule = (target: Address, selector: Hex, shape: Omit<Rule['shape'], 'anyPayee'>): Rule => ({
    target,
    selector,
    shape: { ...shape, anyPayee },
    payees,
  });
  const assets = assetsOfTool(mandate, tool).map(({ address }) => address);
  if (!tool.contract) {
    return assets.map((asset) =>
      asset === ethAddress
        ? rule(zeroAddress, '0x00000000', { asset, words: 0, payeeAt: noArgument, amountAt: noArgument })
        : rule(asset, toFunctionSelector('transfer(address,uint256)'), { asset, words: 2, payeeAt: 0, amountAt: 1 }),
    );
  }
  const { inputs } = tool.contract.function;
  const place = (name: string | undefined): number => {
    const at = inputs.findIndex((input) => input.name === name);
    return at < 0 ? noArgument : at;
  };
  const [asset = zeroAddress] = assets;
  const shape = { asset, words: inputs.length, payeeAt: place(tool.payee), amountAt: place(tool.spend?.arg) };
  if (tool.spend?.asset_from) throw new InputError(`A contract call spends one asset. Name it for ${tool.name}.`);
  if (tool.spend && asset !== ethAddress && !inputs[shape.amountAt]?.type.startsWith('uint')) {
    throw new InputError(`chain.calls.${tool.name}.function needs a uint argument named ${tool.spend.arg}.`);
  }
  return [rule(tool.contract.address, toFunctionSelector(tool.contract.function), shape)];
}

function refuseRepeats(values: readonly string[], problem: string): void {
  if (new Set(values).size < values.length) throw new InputError(problem);
}

/** The part of a mandate that its account enforces. `unenforced` names the rest. */
export function compileIssue(mandate: VerifiedMandate): Issue {
  const chain = chainOfMandate(mandate);
  const { bond, scope } = mandate;
  const assets = assetsOf(mandate);
  const rules = chainTools(mandate).flatMap((tool) => rulesOf(mandate, tool));
  refuseRepeats(
    assets.map(({ address }) => address),
    'Two names in chain.assets have one token, which can have only one budget.',
  );
  refuseRepeats(
    rules.map(({ target, selector }) => target + selector),
    'Two tools call one function of one contract, and the account could not tell them apart.',
  );
  const seconds = (milliseconds: number): number => Math.min(Math.ceil(milliseconds / 1000), Number(maxUint32));
  const bonded = bond && assetNamed(mandate, bond.asset);
  const terms: Issue[1] = {
    id: `0x${mandate.id}`,
    policyHash: `0x${mandate.policy_hash}`,
    notary: chain.notary ?? zeroAddress,
    breaker: chain.breaker ?? zeroAddress,
    // The mandate ends at this moment, while the EntryPoint takes the last second that is still valid.
    expiry: seconds(Date.parse(scope.valid_until)) - 1,
    heartbeat: seconds(mandate.heartbeat ?? 0),
    feeCap: storedUnits(chain.fees.cap, nativeCoin),
    feesPerDay: storedUnits(chain.fees.per_day, nativeCoin),
    bondAsset: bonded?.address ?? zeroAddress,
    bondAmount: bond && bonded ? storedUnits(bond.amount, bonded) : 0n,
    jurisdiction: scope.jurisdiction?.join(',') ?? '',
  };
  if (terms.feeCap === 0n || terms.feesPerDay < 2n * terms.feeCap) {
    throw new InputError('chain.fees needs a cap above zero, and a per_day of at least twice the cap.');
  }
  return [chain.agent, terms, rules, assets.map((asset) => budgetOf(mandate, asset))];
}

const { inputs } = getAbiItem({ abi: mandateAccountAbi, name: 'issue' });

/** As the account's `scopeHash`. */
export function scopeHashOf([, , rules, budgets]: Issue): Hex {
  return keccak256(encodeAbiParameters([inputs[2], inputs[3]], [rules, budgets]));
}

export function encodeTerms(terms: Issue[1]): Hex {
  return encodeAbiParameters([inputs[1]], [terms]);
}

import { type AbiFunction, type Address, encodeFunctionData, erc20Abi, ethAddress, type Hex, parseAbiItem } from 'viem';
import { InputError, type Json, type JsonObject, quoted } from '../../../core/operation/index.js';
import type { CallRule, Mandate } from '../../../core/pure.js';
import { readAddress } from '../../../verify/address.js';
import { type Asset, assetNamed, assetsOf, chainOfMandate, toUnits } from './assets.js';

export interface Call {
  readonly to: Address;
  readonly value: bigint;
  readonly data: Hex;
}

/** How one of the mandate's tools becomes a call. Compiling and paying both read it, so they cannot disagree. */
export interface ChainTool {
  readonly name: string;
  readonly rules: readonly CallRule[];
  /** Absent for a plain transfer. */
  readonly contract?: { readonly address: Address; readonly function: AbiFunction };
  /** The argument that names who is paid. */
  readonly payee?: string;
  readonly spend?: CallRule['spend'];
}

function readFunction(tool: string, text: string): AbiFunction {
  let item: AbiFunction | undefined;
  try {
    item = parseAbiItem(`function ${text.replace(/^\s*function\s+/, '')}` as string) as AbiFunction;
  } catch {
    // Reported below, with what is expected.
  }
  if (item?.inputs.every(({ name, type }) => name && /^(address|bool|bytes32|uint\d*)$/.test(type))) return item;
  throw new InputError(
    `chain.calls.${tool}.function must look like "pay(address to, uint256 amount)": every argument has a name, and is an address, bool, bytes32 or uint.`,
  );
}

function toolOf(mandate: Mandate, name: string, rules: readonly CallRule[]): ChainTool {
  const spend = rules[0]?.spend;
  if (spend?.decimals || rules.some((rule) => JSON.stringify(rule.spend) !== JSON.stringify(spend))) {
    throw new InputError(`On chain, all rules for ${name} need the same \`spend\`, in whole units (no decimals).`);
  }
  const call = chainOfMandate(mandate).calls?.[name];
  if (!call) {
    if (spend) return { name, rules, spend, payee: 'to' };
    throw new InputError(`The rule for ${name} must count what it pays. Add \`spend: { asset: NAME, arg: amount }\`.`);
  }
  const item = readFunction(name, call.function);
  const payee = item.inputs.find(({ type }) => type === 'address')?.name;
  return { name, rules, spend, payee, contract: { address: call.contract, function: item } };
}

/** The tools that run on chain. A wildcard never reaches the chain: a rule must name its tool. */
export function chainTools(mandate: Mandate): ChainTool[] {
  return [...new Set(['pay', ...Object.keys(chainOfMandate(mandate).calls ?? {})])].flatMap((name) => {
    const rules = mandate.scope.allow_calls.filter(({ tool, server }) => tool === name && server === undefined);
    return rules.length > 0 ? [toolOf(mandate, name, rules)] : [];
  });
}

export function chainTool(mandate: Mandate, name: string): ChainTool {
  const tool = chainTools(mandate).find((each) => each.name === name);
  if (tool) return tool;
  throw new InputError(`The mandate ${mandate.name} has no rule for ${quoted(name)} that runs on chain.`);
}

export function assetsOfTool(mandate: Mandate, { spend }: ChainTool): Asset[] {
  if (!spend) return [];
  return spend.asset === undefined ? assetsOf(mandate) : [assetNamed(mandate, spend.asset)];
}

export function payeeAddress(mandate: Mandate, payee: Json | undefined): Address {
  const { payees = {} } = chainOfMandate(mandate);
  const text = String(payee);
  if (/^0x/i.test(text)) return readAddress(text);
  const address = Object.hasOwn(payees, text) && payees[text];
  if (address) return address;
  throw new InputError(`${quoted(text)} is not an address, and chain.payees has no such name.`);
}

/**
 * A payee as the mandate spells it. One address has many spellings and perhaps a name, and the rules compare text,
 * so another spelling must neither fail an allow rule nor slip past a deny rule.
 */
export function spellPayee(mandate: Mandate, tool: ChainTool, payee: string): string {
  const { payees = {} } = chainOfMandate(mandate);
  const addressOf = (text: string): string => ((Object.hasOwn(payees, text) && payees[text]) || text).toLowerCase();
  const listed = [...mandate.scope.deny_calls, ...tool.rules].flatMap(({ args }) => args?.[tool.payee ?? '']?.in ?? []);
  const spellings = [...listed.filter((value) => typeof value === 'string'), ...Object.keys(payees)];
  if (/^0x/i.test(payee)) readAddress(payee);
  return spellings.find((spelling) => addressOf(spelling) === addressOf(payee)) ?? payee;
}

export function transferCall(asset: Asset, to: Address, amount: bigint): Call {
  if (asset.address === ethAddress) return { to, value: amount, data: '0x' };
  const data = encodeFunctionData({ abi: erc20Abi, functionName: 'transfer', args: [to, amount] });
  return { to: asset.address, value: 0n, data };
}

function argumentValue(mandate: Mandate, type: string, name: string, value: Json | undefined): unknown {
  const text = String(value);
  if (type === 'address') return payeeAddress(mandate, value);
  if (type === 'bool' && typeof value === 'boolean') return value;
  if (type === 'bytes32' && /^0x[0-9a-f]{64}$/i.test(text)) return text;
  if (type.startsWith('uint') && /^\d{1,78}$/.test(text)) return BigInt(text);
  throw new InputError(`The argument ${name} must be a ${type}.`);
}

export interface PricedCall extends Call {
  readonly spent?: { readonly asset: Asset; readonly amount: bigint };
}

export function callFor(mandate: Mandate, { spend, contract }: ChainTool, args: JsonObject): PricedCall {
  const asset = spend && assetNamed(mandate, spend.asset ?? String(args[spend.asset_from ?? '']));
  const spent = spend && asset && { asset, amount: toUnits(args[spend.arg], asset) };
  if (!contract) {
    if (!spent) throw new InputError('A transfer needs an amount.');
    return { ...transferCall(spent.asset, payeeAddress(mandate, args.to), spent.amount), spent };
  }
  const values = contract.function.inputs.map(({ name = '', type }) =>
    name === spend?.arg ? spent?.amount : argumentValue(mandate, type, name, args[name]),
  );
  const value = spent?.asset.address === ethAddress ? spent.amount : 0n;
  return { to: contract.address, value, data: encodeFunctionData({ abi: [contract.function], args: values }), spent };
}

import type { CallRule, Mandate } from '../../../core/pure.js';
import { findAsset } from './assets.js';
import { enforcedWindow } from './compile.js';
import { type ChainTool, chainTools } from './tools.js';

function gapsInRule(rule: CallRule, { payee }: ChainTool): string[] {
  const args = Object.entries(rule.args ?? {}).filter(([name, tests]) =>
    Object.keys(tests).some((test) => test !== 'optional' && !(name === payee && test === 'in')),
  );
  return [
    ...(payee && !rule.args?.[payee]?.in ? [`${payee} has no \`in\` list, so the account pays anyone`] : []),
    ...args.map(([name]) => `the rule on the argument ${name}`),
    ...(rule.records ? ['the terms about records'] : []),
    ...(rule.approval ? ['approval by a person'] : []),
    ...(rule.rate_limit ? ['the limit on the number of calls'] : []),
  ];
}

/** The rules that only the guard enforces. Whoever has the session key can ignore them. */
export function unenforced(mandate: Mandate): string[] {
  const { scope } = mandate;
  const tools = chainTools(mandate);
  const calls = scope.allow_calls.flatMap((rule, at) => {
    const tool = tools.find(({ rules }) => rules.includes(rule));
    const gaps = tool ? gapsInRule(rule, tool) : [`${rule.tool} does not run on chain`];
    return gaps.map((gap) => `allow_calls[${at}]: ${gap}`);
  });
  const limits = scope.spend.flatMap(({ asset: name, rate_limit }, at) => {
    const asset = findAsset(mandate, name);
    if (!asset) return [`spend[${at}]: ${name} is not in chain.assets`];
    if (rate_limit?.calendar || rate_limit?.pool) return [`spend[${at}]: the account knows no calendar and no rates`];
    if (!rate_limit || rate_limit === enforcedWindow(mandate, asset)) return [];
    return [`spend[${at}]: the account keeps one window for each asset, for all payees together`];
  });
  const others: [unknown, string][] = [
    [scope.deny_calls.length, 'deny_calls: the account knows only what is allowed'],
    [scope.jurisdiction, 'jurisdiction: recorded on chain, but nothing there can check it'],
    [mandate.breaker, 'breaker: a refusal leaves no trace in the account, so `mandate chain watch` does the counting'],
    [mandate.provenance && mandate.provenance !== 'off', 'provenance: the chain cannot see what the agent has read'],
  ];
  return [...calls, ...limits, ...others.flatMap(([present, gap]) => (present ? [gap] : []))];
}

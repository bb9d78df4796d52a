import {
  type ArgumentRule,
  type CallRule,
  formatDuration,
  type Literal,
  type SpendLimit,
} from '../../src/core/pure.js';
import { amount } from '../lib/format.js';

const literal = (value: Literal): string =>
  typeof value === 'object' && value !== null ? value.number : JSON.stringify(value);

const each = (by?: string): string => (by ? ` for each ${by}` : '');

function argumentWords(rule: ArgumentRule): string {
  const tests = [
    rule.in && `is ${rule.in.map(literal).join(' or ')}`,
    rule.min && `is at least ${rule.min}`,
    rule.max && `is at most ${rule.max}`,
    rule.matches && `matches ${rule.matches}`,
    rule.under && `is under ${rule.under.join(' or ')}`,
    rule.host && `is at ${rule.host.join(' or ')}`,
    rule.email_domain && `is an address at ${rule.email_domain.join(' or ')}`,
  ];
  return (tests.filter(Boolean).join(' and ') || 'is anything') + (rule.optional ? ', if given' : '');
}

export function ruleWords({ args, other_args, spend, approval, rate_limit }: CallRule): string[] {
  const approvers = approval && (approval.approvers > 1 ? `${approval.approvers} approvers` : 'approval');
  return [
    ...Object.entries(args ?? {}).map(([name, rule]) => `${name} ${argumentWords(rule)}`),
    ...(args && other_args !== 'allow' ? [] : [args ? 'any other arguments' : 'any arguments']),
    ...(spend ? [`spends ${spend.arg} in ${spend.asset ?? `the asset named by ${spend.asset_from}`}`] : []),
    ...(approval ? [`needs ${approvers}${approval.above ? ` above ${amount(approval.above)}` : ''}`] : []),
    ...(rate_limit ? [`${rate_limit.calls} calls per ${formatDuration(rate_limit.per)}${each(rate_limit.by)}`] : []),
  ];
}

export function limitWords({ cap, rate_limit: rate }: SpendLimit): string[] {
  return [
    ...(cap ? [`${amount(cap)} a call`] : []),
    ...(rate ? [`${amount(rate.amount)} per ${formatDuration(rate.per)}${each(rate.by)}`] : []),
  ];
}

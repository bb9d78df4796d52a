import { type Decision, effectWords } from '../../src/core/operation/index.js';
import {
  type ArgumentRule,
  type CallRule,
  formatDuration,
  formatPeriod,
  type Literal,
  type Service,
  type SpendLimit,
} from '../../src/core/pure.js';
import { placesText } from '../../src/services/worst-case/words.js';
import { amount } from '../lib/format.js';

const literal = (value: Literal): string =>
  typeof value === 'object' && value !== null ? value.number : JSON.stringify(value);

const each = (by?: string): string => (by ? `, counted apart for each value of "${by}"` : '');

/** Whatever has no words of its own is still shown, as it was signed. */
const inWords = (terms: object): string[] =>
  Object.entries(terms).map(
    ([key, value]) => `${key.replaceAll('_', ' ')}${value === true ? '' : ` ${JSON.stringify(value)}`}`,
  );

function argumentWords(rule: ArgumentRule): string {
  const {
    in: _in,
    min: _min,
    max: _max,
    matches: _matches,
    under: _under,
    host: _host,
    email_domain: _domain,
    optional: _optional,
    sql,
    ...others
  } = rule;
  const tests = [
    rule.in && `is ${rule.in.map(literal).join(' or ')}`,
    rule.min && `is at least ${rule.min}`,
    rule.max && `is at most ${rule.max}`,
    rule.matches && `matches ${rule.matches}`,
    rule.under && `is under ${rule.under.join(' or ')}`,
    rule.host && `is at ${rule.host.join(' or ')}`,
    rule.email_domain && `is an address at ${rule.email_domain.join(' or ')}`,
    sql && `is ${placesText({ sql })}`,
    ...inWords(others),
  ];
  return (tests.filter(Boolean).join(' and ') || 'is anything') + (rule.optional ? ', if given' : '');
}

export function ruleWords(rule: CallRule, isCoding: boolean): string[] {
  const { tool, server, args, other_args, spend, approval, rate_limit, ...others } = rule;
  const isBounded = isCoding && server === undefined && /^(Bash|Monitor|Read|Write|Edit|Delete|Grep|Glob)$/.test(tool);
  const free = isBounded ? 'as the coding terms allow' : 'any arguments';
  const approvers = approval && (approval.approvers > 1 ? `${approval.approvers} approvers` : 'approval');
  return [
    ...Object.entries(args ?? {}).map(([name, tests]) => `${name} ${argumentWords(tests)}`),
    ...(args && other_args !== 'allow' ? [] : [args ? 'any other arguments' : free]),
    ...(spend ? [`spends ${spend.arg} in ${spend.asset ?? `the asset named by ${spend.asset_from}`}`] : []),
    ...(approval ? [`needs ${approvers}${approval.above ? ` above ${amount(approval.above)}` : ''}`] : []),
    ...(approval?.reason ? ['each approver gives a reason'] : []),
    ...(rate_limit ? [`${rate_limit.calls} calls per ${formatDuration(rate_limit.per)}${each(rate_limit.by)}`] : []),
    ...inWords(others),
  ];
}

export function limitWords({ cap, rate_limit: rate }: SpendLimit): string[] {
  return [
    ...(cap ? [`${amount(cap)} a call`] : []),
    ...(rate
      ? [
          `${amount(rate.amount)} per ${formatPeriod(rate)}${each(rate.by)}${rate.pool ? `, shared by ${Object.keys(rate.pool.rates).join(', ')}` : ''}`,
        ]
      : []),
  ];
}

/** The requests to a ready service that get this decision, by what they do. */
export function routeWords({ routes = [], unmatched, host, chosen }: Service, decision: Decision): string[] {
  const answers = [...routes, ...(unmatched ? [unmatched] : [])].filter((route) => route.decision === decision);
  const deeds = new Set(answers.map(({ effect, why }) => why ?? effectWords[effect]));
  if (deeds.size === 0) return [];
  const where = decision === 'allow' ? [`at ${host.join(' or ')}`, ...inWords(chosen ?? {})] : [];
  return [`a request that ${[...deeds].join(', or ')}`, ...where];
}

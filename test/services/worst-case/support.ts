import { stringifyJson } from '../../../src/core/operation/json.js';
import { worstCase } from '../../../src/services/worst-case/report.js';
import { issuedAt, mandateWith } from '../../support/policy.js';

/** A scope, with the mandate's other keys under `more`, and its signed form's under `signed`. */
export const termsWith = ({ more = {}, signed = {}, ...scope }: any) => ({
  ...{ guardians: { quorum: 1, members: [] }, approvers: [] },
  ...mandateWith(scope, more),
  ...signed,
});

export const allowing = (...allow_calls: object[]) => ({ allow_calls });
export const ruleOf = (fields: object) => mandateWith(allowing({ tool: 't', ...fields })).scope.allow_calls[0];
export const usd = { asset: 'USD', arg: 'amount' };
export const pay = (more = {}) => ({ tool: 'pay', spend: usd, ...more });
export const cap = (amount, asset = 'USD') => ({ asset, cap: amount });
export const budget = (amount, per, by?) => ({ asset: 'USD', rate_limit: { amount, per, by } });

export const callText = ({ tool, server, args }) => `${tool}${server ? `@${server}` : ''} ${stringifyJson(args)}`;

/** The report on a scope, or on a chain of them, where the guard's layers object to nothing unless `inquiry` says so. */
export const reportOn = (scopes: object, inquiry = {}) =>
  worstCase({
    chain: [scopes].flat().map(termsWith),
    now: issuedAt,
    userHome: '/home/me',
    isShell: (tool) => /^(Bash|sh)$/.test(tool),
    allows: async () => true,
    ...inquiry,
  });

/** Each finding of a kind, as its text and then its call. */
export async function findingsOf(kind: string, scopes: object, inquiry = {}) {
  const { findings } = await reportOn(scopes, inquiry);
  return findings
    .filter((one) => one.kind === kind)
    .flatMap(({ text, operation }) => [text, callText(operation as any)]);
}

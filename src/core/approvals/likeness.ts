// Which calls a grant covers: those like its request, or those that ask only about the things that it names.

import { amountOf } from '../operation/decimal.js';
import { exactEncoding, isJsonList, isJsonObject, type Json } from '../operation/json.js';
import type { Operation } from '../operation/operation.js';
import type { Ground } from '../operation/verdict.js';
import { compileAllowedArguments } from '../policy/arguments.js';
import { isInside } from '../policy/value-tests.js';
import type { ApprovalRequest, GrantSubject } from './request.js';

/** What a value can pick, known by a word of its argument's name or by its own form. */
const signs = {
  command: [
    /\b(command|cmd|script|code|sql|statement|argv?|args|program|shell|exec|expression|patch|mutation)s?\b/,
    /^\s*(select|insert|update|delete|with)\s.*\b(from|into|set)\b/is,
  ],
  address: [/\b(ur[il]|host|hostname|endpoint|link|domain|site|webhook|origin|remote)s?\b/, /^[a-z][\w+.-]*:\/\//i],
  path: [/\b(\w*path|file|filename|dir|directory|folder|cwd|source|src|dest|into)s?\b/, /^(~|\.{1,2}|[a-z]:)?[/\\]/i],
  recipient: [
    /\b(to|b?cc|recipient|payee|beneficiary|receiver|destination|target|vendor|account|iban|wallet|address(es)?|e?mail|phone|channel|user|username|customer|repo|repository|currency|asset)s?\b/,
    /^[^\s@]+@[^\s@]+$|^0x[\da-f]{40}$/i,
  ],
} as const;

export type Steering = keyof typeof signs;

/** Whether a value says what runs or where the call goes. `place` is its dotted path. */
export function steering({ context }: Operation, place: string, value: Json | undefined): Steering | undefined {
  if (isJsonObject(context.layers?.shell) && context.layers.shell.kinds) return 'command';
  const text = typeof value === 'string' ? value : '';
  const words = place.replace(/(?<=[a-z\d])(?=[A-Z])|_/g, ' ').toLowerCase();
  const kinds = Object.keys(signs) as Steering[];
  const known = kinds.find((kind) => signs[kind][0].test(words) || signs[kind][1].test(text.slice(0, 500)));
  return known !== 'command' && Object.hasOwn(context.paths ?? {}, text) ? 'path' : known;
}

/**
 * Whether an operation differs from a granted one only where the grant lets it. A value keeps its shape and does not
 * grow, at any depth, so that a grant made on one small payment covers neither a large one nor a list of them. One that
 * steers the call changes only within a bound that the grant states, and a command never does.
 */
export function isLike(granted: Operation, asked: Operation, terms: Pick<GrantSubject, 'vary' | 'within'>): boolean {
  const { vary, within = {} } = terms;
  const mayVary = (was: Json | undefined, is: Json | undefined, place: string, isFree: boolean): boolean => {
    if (exactEncoding([was]) === exactEncoding([is])) return true;
    const free = isFree || vary.includes(place);
    if (isJsonObject(was)) {
      const below = (key: string): boolean => mayVary(was[key], Object(is)[key], place ? `${place}.${key}` : key, free);
      return isJsonObject(is) && Object.keys({ ...was, ...is }).every(below);
    }
    if (!free) return false;
    if (isJsonList(was)) {
      if (!Array.isArray(is) || is.length > was.length || steering(granted, place, undefined) === 'command')
        return false;
      return is.every((value, at) => mayVary(was[at], value, place, true));
    }
    const steers = steering(granted, place, was);
    if (steers === 'command') return false;
    if (Object.hasOwn(within, place)) return is !== null && is !== undefined && typeof is === typeof was;
    const most = amountOf(was);
    if (steers || most) return !steers && amountOf(is)?.lte(most ?? 0) === true;
    return (typeof was === 'string' || typeof was === 'boolean') && typeof is === typeof was;
  };
  const varied = exactEncoding(granted.args) !== exactEncoding(asked.args);
  const fixedPart = ({ tool, context }: Operation, other: Operation): string => {
    // Real paths and what defences parse follow from the arguments. A path that both name must still lead to one place.
    const paths = Object.entries(context.paths ?? {}).filter(([path]) =>
      Object.hasOwn(other.context.paths ?? {}, path),
    );
    const facts = { ...context.facts, bytes: undefined };
    const derived = varied ? { paths: Object.fromEntries(paths), layers: undefined, facts } : {};
    return exactEncoding({ tool, context: { ...context, ...derived } });
  };
  return (
    fixedPart(granted, asked) === fixedPart(asked, granted) &&
    mayVary(granted.args, asked.args, '', false) &&
    !compileAllowedArguments({ tool: granted.tool, args: within, other_args: 'allow' })(asked)
  );
}

/** Leave to send to a host is also leave to read from it. */
const names = (given: Ground, { kind, name, effect }: Ground): boolean =>
  given.kind === kind &&
  (given.effect === effect || (kind === 'host' && effect === 'look')) &&
  (kind === 'folder' ? isInside(name, given.name) : given.name === name);

export type Question = Pick<
  ApprovalRequest,
  'line' | 'issue' | 'mandate' | 'requester' | 'code' | 'grounds' | 'operation'
>;

/** Whether the grant on a request answers a question. Its signatures and its uses are not looked at here. */
export function covers(granted: Question & Pick<ApprovalRequest, 'grant'>, asked: Question): boolean {
  const terms = granted.grant?.subject;
  if (
    !terms ||
    granted.requester !== asked.requester ||
    (granted.line ?? granted.mandate) !== (asked.line ?? asked.mandate)
  )
    return false;
  const { covers: given } = terms;
  if (given) return asked.grounds?.every((ground) => given.some((one) => names(one, ground))) === true;
  // It answers the question that its signer was asked, and no other.
  const isSameQuestion =
    (granted.issue ?? granted.mandate) === (asked.issue ?? asked.mandate) && granted.code === asked.code;
  return isSameQuestion && (!granted.grounds || !!asked.grounds) && isLike(granted.operation, asked.operation, terms);
}

import { amountOf } from '../operation/decimal.js';
import { exactEncoding, isJsonList, isJsonObject, type Json } from '../operation/json.js';
import type { Operation } from '../operation/operation.js';

/**
 * A value keeps its shape and does not grow, at any depth, so that a grant made on one small payment covers neither a
 * large one nor a list of them.
 */
function mayVary(granted: Json | undefined, asked: Json | undefined): boolean {
  if (exactEncoding([granted]) === exactEncoding([asked])) return true;
  if (isJsonList(granted)) {
    return (
      Array.isArray(asked) && asked.length <= granted.length && asked.every((value, at) => mayVary(granted[at], value))
    );
  }
  if (isJsonObject(granted)) {
    return (
      isJsonObject(asked) && Object.keys({ ...granted, ...asked }).every((key) => mayVary(granted[key], asked[key]))
    );
  }
  const most = amountOf(granted);
  if (most) return amountOf(asked)?.lte(most) === true;
  return (typeof granted === 'string' || typeof granted === 'boolean') && typeof asked === typeof granted;
}

/** Whether an operation differs from a granted one only in the arguments that the grant lets vary. */
export function isLike(granted: Operation, asked: Operation, vary: readonly string[]): boolean {
  const varied = exactEncoding(granted.args) !== exactEncoding(asked.args);
  const fixedPart = ({ tool, args, context }: Operation, other: Operation): string => {
    const fixed = Object.entries(args).filter(([name]) => !vary.includes(name));
    // Real paths and what defences parse follow from the arguments. A path that both name must still lead to one place.
    const paths = Object.entries(context.paths ?? {}).filter(([path]) =>
      Object.hasOwn(other.context.paths ?? {}, path),
    );
    const derived = varied ? { paths: Object.fromEntries(paths), layers: undefined } : {};
    return exactEncoding({ tool, args: Object.fromEntries(fixed), context: { ...context, ...derived } });
  };
  return (
    fixedPart(granted, asked) === fixedPart(asked, granted) &&
    vary.every((name) => mayVary(granted.args[name], asked.args[name]))
  );
}

import { type Chain, locate } from '../../core/index.js';
import {
  amountOf,
  type Decimal,
  frozenJson,
  InputError,
  isJsonObject,
  isRequest,
  type Json,
  type JsonObject,
  numberFromText,
  quoted,
  zero,
} from '../../core/operation/index.js';
import { assetKey, type Mandate } from '../../core/pure.js';
import { assetName } from '../../services/issuing/file/scope.js';
import { readMandate } from '../../services/issuing/source.js';
import { verdictAtBest } from '../../services/worst-case/examples.js';
import { argumentsOf, inferArgument } from './infer.js';
import { type DraftedTool, labelLines } from './labels.js';
import {
  amountRemark,
  destroysByName,
  isAddressable,
  isNameable,
  namesAmount,
  namesCurrency,
  paysByName,
  steers,
} from './names.js';
import type { Observation } from './recording.js';
import { asDrafted, definitionOf, serviceLines } from './requests.js';
import { comment, counted, entry, flow, indented, listItem, section } from './yaml.js';

interface Payment {
  readonly asset: string;
  readonly amount: Decimal;
  readonly time: number;
}

interface LearnedRule extends DraftedTool {
  readonly lines: readonly string[];
  readonly payments: readonly Payment[];
}

const day = 86_400_000;
const mostRemarks = 10;

function grouped<Item>(items: readonly Item[], keyOf: (item: Item) => string): [Item, ...Item[]][] {
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return [...groups.values()];
}

function learnSpending(
  tool: string,
  given: readonly Observation[],
): { spend: JsonObject; arg: string; payments: Payment[] } | undefined {
  const within = isRequest(tool) ? 'body.' : '';
  const calls = given.map((call) =>
    within ? { ...call, args: isJsonObject(call.args.body) ? call.args.body : {} } : call,
  );
  const inEvery = (isNamed: (key: string) => boolean, fits: (value: Json | undefined) => unknown): string | undefined =>
    Object.keys(calls[0]?.args ?? {}).find(
      (key) => isAddressable(key) && isNamed(key) && calls.every(({ args }) => fits(args[key])),
    );
  const arg = inEvery(namesAmount, amountOf);
  const currency = inEvery(namesCurrency, (value) => assetName.safeParse(value).success);
  if (arg === undefined || (currency === undefined && !paysByName(tool))) return undefined;
  const decimals = /cents$/i.test(arg) ? 2 : 0;
  const payments = calls.map(({ args, time = 0 }) => ({
    asset: currency === undefined ? 'USD' : assetKey(String(args[currency])),
    amount: (amountOf(args[arg]) ?? zero).times(`1e-${decimals}`),
    time,
  }));
  return {
    arg: within + arg,
    payments,
    spend: {
      ...(currency === undefined ? { asset: 'USD' } : { asset_from: within + currency }),
      arg: within + arg,
      ...(decimals > 0 && { decimals }),
    },
  };
}

function learnRule(calls: readonly [Observation, ...Observation[]], definition: JsonObject | undefined): LearnedRule {
  const [{ tool, server }] = calls;
  const seen = calls.map(({ args }) => frozenJson(args) as JsonObject);
  const spending = learnSpending(tool, calls);
  const args = argumentsOf(seen)
    .filter((argument) => argument !== spending?.arg)
    .map((argument) => ({ argument, ...inferArgument(argument, seen) }));
  const destinations = args
    .filter(({ argument, terms }) => steers(argument) || (terms !== 'any' && terms.host))
    .map(({ argument }) => argument);
  const isLocated = args.some(({ terms }) => terms !== 'any' && (terms.under || terms.host));
  const isClosed = seen.flatMap(Object.keys).every(isAddressable);
  const isFixed = isClosed && args.every(({ terms }) => terms !== 'any');
  const lines = [
    entry('tool', tool, counted(calls.length, 'call')),
    ...(server === undefined ? [] : [entry('server', server)]),
    ...section(
      'args',
      args.map(({ argument, terms, remark }) => entry(argument, terms, namesAmount(argument) ? amountRemark : remark)),
      '{}',
    ),
    ...(isLocated && !destroysByName(tool)
      ? [entry('trusted', true, 'a call that stays within these does not ask')]
      : []),
    ...(isClosed ? [] : [entry('other_args', 'allow', 'CHECK: no rule can name one of its arguments')]),
    ...(spending ? [entry('spend', spending.spend, 'CHECK the asset, and `decimals` if the tool counts cents')] : []),
  ];
  const paths = args.filter(({ terms }) => terms !== 'any' && terms.under).map(({ argument }) => argument);
  return {
    tool,
    server,
    definition,
    paths,
    seen: { destinations, isFixed },
    lines: listItem(lines),
    payments: spending?.payments ?? [],
  };
}

function spendLine(payments: readonly [Payment, ...Payment[]]): string {
  const inOrder = payments.toSorted((a, b) => a.time - b.time);
  let [cap, busiest, inWindow, oldest] = [zero, zero, zero, 0];
  for (const { amount, time } of inOrder) {
    inWindow = inWindow.plus(amount);
    for (let gone = inOrder[oldest]; gone && gone.time <= time - day; gone = inOrder[++oldest])
      inWindow = inWindow.minus(gone.amount);
    if (amount.gt(cap)) cap = amount;
    if (inWindow.gt(busiest)) busiest = inWindow;
  }
  const written = (amount: Decimal): Json => numberFromText(amount.toFixed());
  const limit = { asset: payments[0].asset, cap: written(cap), rate_limit: { amount: written(busiest), per: '24h' } };
  return `- ${flow(limit)} ${comment('the largest payment, and the busiest day')}`;
}

/** Reads the draft as `issue` will, and says which of the calls its rules would refuse. */
async function uncovered(text: string, calls: readonly Observation[]): Promise<string[]> {
  let chain: Chain;
  try {
    chain = [(await readMandate({ text }, Date.now())).terms] as unknown as Chain;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return error.message
      .split('\n')
      .map((line) => `CHECK, or it cannot be issued: ${line.replace(/^mandate:\d+: /, '')}`);
  }
  const reasons = new Set<string>();
  for (const { tool, server, args } of calls) {
    const { decision, reason } = verdictAtBest(
      chain,
      locate({ tool, server, args: frozenJson(args) as JsonObject }, chain).operation,
    );
    if (decision !== 'allow') reasons.add(`NOT COVERED: a call of ${quoted(tool)}. ${reason}`);
  }
  return [...reasons].slice(0, mostRemarks);
}

/** The tightest mandate that covers the calls that worked, as a file for a person to read. */
export async function learnMandate(
  name: string,
  observations: readonly Observation[],
  services: Mandate['services'] = {},
): Promise<string> {
  const worked = observations.filter(({ failed }) => !failed);
  const unrouted = observations.filter(({ isRouted }) => !isRouted);
  const tools = grouped(asDrafted(unrouted), ({ server, tool }) => JSON.stringify([server, tool]));
  const rules = tools.flatMap((calls) => {
    const [first, ...rest] = calls.filter(({ failed, seenAs, tool }) => !failed && isNameable(seenAs ?? tool));
    const definition = calls.findLast((call) => call.definition)?.definition ?? definitionOf(calls[0].tool);
    return first ? [learnRule([first, ...rest], definition)] : [];
  });
  const failures = tools.flatMap((calls) => {
    const count = calls.filter(({ failed }) => failed).length;
    return count > 0
      ? [`Left out, because the server answered with an error: ${counted(count, 'call')} of ${quoted(calls[0].tool)}.`]
      : [];
  });
  const spend = grouped(
    rules.flatMap(({ payments }) => payments),
    ({ asset }) => asset,
  ).map(spendLine);
  const body = [
    entry('name', name),
    entry('provenance', 'values', 'asks when an outsider could be steering a call; correct `tools` to be asked less'),
    '',
    ...serviceLines(services, worked),
    'scope:',
    ...indented([
      entry('valid_until', '30d'),
      entry('otherwise', 'deny', 'with `ask`, a person decides on the tools that were not seen'),
      ...(spend.length > 0 ? section('spend', spend) : []),
      ...section(
        'allow_calls',
        rules.flatMap(({ lines }) => lines),
      ),
    ]),
    '',
    ...labelLines(rules),
    '',
  ].join('\n');
  const heading = [
    `A DRAFT, learned from ${counted(worked.length, 'call')}. It enforces nothing until you issue it.`,
    'It allows whatever the agent did, also if it was misled. Read each line, above all those marked CHECK.',
    ...failures.slice(0, mostRemarks),
    ...(await uncovered(
      body,
      worked.filter(({ isRouted }) => !isRouted),
    )),
  ];
  return `${heading.map(comment).join('\n')}\n${body}`;
}

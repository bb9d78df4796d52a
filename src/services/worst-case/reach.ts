// Where data can go, and what can be destroyed.
import type { Mandate, ToolLabel } from '../../core/pure.js';
import { labelsFor } from '../../defences/provenance/call.js';
import { namesDestination } from '../../defences/provenance/names.js';
import { canCarry, hasTests, isPattern, listedIn } from './covers.js';
import type { Wanted } from './examples.js';
import { type Finding, findAllowed, type Inquiry } from './inquiry.js';
import { common, type Route } from './routes.js';
import { fileIn, outsideFile, outsideValues } from './samples.js';
import { listOf, placesText, toolsText } from './words.js';

/** Some calls along a route, and what the mandate says that they do. */
export interface Subject {
  readonly route: Route;
  readonly labels: readonly ToolLabel[];
  readonly wanted: Wanted;
}

const verbs = (list: string): RegExp => new RegExp(`(^|_)(${list.replaceAll(' ', '|')})(_|$)`);
const sending = verbs('send post reply forward share publish upload fetch download navigate request push invite');
const destroying = verbs('delete remove drop destroy purge truncate erase wipe reset write edit move overwrite');

const wordsIn = (tool: string): string =>
  tool
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/[^a-z]+/gi, '_')
    .toLowerCase();

/** The route as a whole, and each part of it that a label describes differently. */
export function subjectsOf(chain: readonly Mandate[], whole: Route): Subject[] {
  const parts = chain
    .flatMap(({ tools = [] }) => tools)
    .flatMap((label) => {
      const tools = common(whole, label);
      const wanted = Object.entries(label.when ?? {}).map(
        ([argument, values]) => [argument, values.slice(0, 1).map((value) => value.replaceAll('*', 'x'))] as const,
      );
      return tools ? [{ route: { ...whole, ...tools }, wanted: Object.fromEntries(wanted) }] : [];
    });
  const distinct = new Map(
    [{ route: whole, wanted: {} }, ...parts].map((part) => [
      JSON.stringify([part.route.tool, part.route.server, part.wanted]),
      part,
    ]),
  );
  return [...distinct.values()].map(({ route, wanted }) => {
    const call = { tool: route.tool, args: wanted, context: { server: route.server, builtin: true } };
    return { route, wanted, labels: chain.flatMap((mandate) => labelsFor(mandate, call)) };
  });
}

const termsFor = ({ rules }: Route, argument: string) =>
  rules.flatMap(({ args }) => args?.[argument] ?? []).filter(hasTests);

function limitedBy(route: Route, ...tests: ('under' | 'host' | 'email_domain')[]): string[] {
  return route.rules
    .flatMap(listedIn)
    .filter((argument) => termsFor(route, argument).some((terms) => tests.some((test) => terms[test])));
}

function reachOf(route: Route, names: readonly string[]): { free: string[]; places: string[] } {
  const usable = [...new Set(names)].filter((argument) => route.rules.every((rule) => canCarry(rule, argument)));
  return {
    free: usable.filter((argument) => termsFor(route, argument).length === 0),
    places: [...new Set(usable.map((argument) => termsFor(route, argument).map(placesText).join(', if also among ')))],
  };
}

const byItsName = ({ labels }: Subject): string => (labels.length > 0 ? '' : ', to judge by its name and arguments');

export async function sends(inquiry: Inquiry, subject: Subject): Promise<Finding | undefined> {
  const { route, labels, wanted } = subject;
  const addressed = limitedBy(route, 'host', 'email_domain');
  const guessed = route.rules.flatMap(listedIn).filter((argument) => namesDestination(argument));
  const looksIt = sending.test(wordsIn(route.tool)) || guessed.length > 0;
  if (addressed.length === 0 && !(labels.length > 0 ? labels.some(({ traits }) => traits.includes('sends')) : looksIt))
    return undefined;
  const { free, places } = reachOf(route, [
    ...addressed,
    ...guessed,
    ...labels.flatMap(({ destinations = [] }) => destinations),
  ]);
  const outside = Object.fromEntries(free.slice(0, 1).map((argument) => [argument, outsideValues(argument)]));
  const operation = await findAllowed(inquiry, route, { ...outside, ...wanted });
  const where =
    free.length > 0
      ? `anywhere, as nothing limits ${listOf(free)}`
      : places.length > 0
        ? `to ${places.join('; ')}`
        : 'wherever the tool can reach';
  const text = `${toolsText(route)} can send data ${where}${byItsName(subject)}.`;
  return operation && { kind: 'send', rule: route.place, text, operation };
}

export async function destroys(inquiry: Inquiry, subject: Subject): Promise<Finding | undefined> {
  const { route, labels, wanted } = subject;
  const traits = labels.flatMap((label) => label.traits);
  const written = labels.flatMap(({ writes = [] }) => writes);
  const harms = traits.includes('destroys') || traits.includes('credentials') || written.length > 0;
  if (!(labels.length > 0 ? harms : destroying.test(wordsIn(route.tool)))) return undefined;
  const verb = traits.includes('credentials') ? 'change the credentials of' : 'overwrite or remove';
  const hostsOwn = route.server === undefined && /^(Write|Edit|Delete)$/.test(route.tool) ? ['file_path'] : [];
  const named = [
    ...written,
    ...hostsOwn,
    ...limitedBy(route, 'under'),
    ...labels.flatMap(({ destinations = [] }) => destinations),
  ];
  const {
    free: [free],
    places,
  } = reachOf(route, named);
  const found = async (what: string, more: Wanted = {}): Promise<Finding | undefined> => {
    const operation = await findAllowed(inquiry, route, { ...more, ...wanted });
    return (
      operation && {
        kind: 'destroy',
        rule: route.place,
        text: `${toolsText(route)} can ${verb} ${what}${byItsName(subject)}.`,
        operation,
      }
    );
  };
  if (free === undefined) return found(places.join('; ') || 'whatever the tool can reach');
  const coding = inquiry.chain.findLast((mandate) => mandate.coding)?.coding;
  const folders = [...(coding?.project ?? []), ...(coding?.write ?? [])];
  const outside = hostsOwn.length + written.length > 0 ? [outsideFile] : outsideValues(free);
  return (
    (await found(`whatever the tool can reach, as nothing limits ${free}`, { [free]: outside })) ??
    found(placesText({ under: folders }), { [free]: folders.map(fileIn) })
  );
}

/** Whether the mandate says nothing of what the subject's tools do, and its name gives no hint. */
export function isUnknown({ route, labels }: Subject): boolean {
  return labels.length === 0 && !isPattern(route.tool) && !route.rules.some(({ spend }) => spend);
}

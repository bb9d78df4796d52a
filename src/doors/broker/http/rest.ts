import { InputError, type Json, type JsonObject, type Operation } from '../../../core/operation/index.js';
import { type CallRule, compile } from '../../../core/pure.js';
import type { Link } from '../protocol.js';
import { argumentsOf, fieldsIn, refuseAmbiguous } from './ambiguity.js';
import { readContent } from './content.js';
import type { Dialect, Incoming, Translation } from './dialect.js';
import { readFields } from './fields.js';
import { sortHeaders } from './headers.js';

export interface RestOptions {
  /** The most bytes of JSON or of a form. */
  readonly most?: number;
  /** Further headers to send without judging them. */
  readonly passed?: readonly string[];
  /** Arguments to judge beside the usual ones. A `body` among them must stand for the one given, which is what is sent. */
  restate?(body: Json | undefined): JsonObject;
}

const unlessEmpty = (values: JsonObject): JsonObject | undefined =>
  Object.keys(values).length > 0 ? values : undefined;

function namedBy(rules: readonly CallRule[], headers: JsonObject): JsonObject {
  const paths = new Set(rules.flatMap(argumentsOf));
  return Object.fromEntries(
    Object.entries(headers).filter(([name]) => paths.has('headers') || paths.has(`headers.${name}`)),
  );
}

/** A header goes on only under a rule of the root mandate that names it and covers the request. */
function headersToSend(link: Link, rules: readonly CallRule[], operation: Operation, given: JsonObject): JsonObject {
  const named = namedBy(rules, given);
  if (!unlessEmpty(named)) return named;
  const tried = { ...operation, args: { ...operation.args, headers: named } };
  const rulings = link.chain().map((mandate) => compile(mandate).assess(tried));
  const isRefused = rulings.some(({ verdict }) => verdict.decision === 'deny');
  return isRefused ? named : namedBy(rulings[0]?.rules ?? [], named);
}

const rulesOn = (link: Link, tool: string): CallRule[] =>
  link
    .chain()
    .map((mandate) => compile(mandate).rulesMet(tool, { server: link.name }))
    .flatMap(({ allow, deny, readings }) => [allow, deny, ...readings].flat().map(({ rule }) => rule));

/** Those of the headers that a rule or a route of the service names. They are judged, and no others are sent. */
export function judgedHeaders(link: Link, operation: Operation, given: JsonObject): JsonObject {
  const { routes = [] } = link.service;
  const routed = Object.entries(given).filter(([name]) => routes.some((one) => one.argument === `headers.${name}`));
  return { ...headersToSend(link, rulesOn(link, operation.tool), operation, given), ...Object.fromEntries(routed) };
}

/** The method and the path are the tool; the query, the body and the headers are its arguments. */
export async function translateRest(incoming: Incoming, link: Link, options: RestOptions = {}): Promise<Translation> {
  const { method, host, path } = incoming;
  const tool = `${method} ${path}`;
  const { allow } = compile(link.chain()[0]).rulesMet(tool, { server: link.name });
  const rules = rulesOn(link, tool);
  const { routes = [], headers: unjudged = [] } = link.service;
  const spelled = [...allow.map(({ rule }) => rule.tool), ...routes.map(({ request }) => request)];
  if (path.includes('%2F') && !spelled.some((pattern) => pattern.includes('%2F')))
    throw new InputError(
      'The path has an encoded slash, which servers read in different ways. A rule must spell out %2F.',
    );

  const fields = readFields(incoming.query, 'query');
  const ours = link.service.credential?.query;
  const { [ours ?? '']: _placeholder, ...asked } = fields.values;
  const content = await readContent(incoming, options.most);
  const parts: { query?: Json; body?: Json; graphql?: Json } = { query: unlessEmpty(asked), body: content?.value };
  refuseAmbiguous({ query: fieldsIn(asked), body: content?.fields ?? fieldsIn(parts.body) }, rules, ours);
  const named = rules.flatMap(argumentsOf);
  const isTested = (rule: CallRule): boolean =>
    rule.tool === tool && argumentsOf(rule).some((name) => /^graphql(\.|$)/.test(name));
  const isGraphql = /\/graphql(\.json)?\/?$/i.test(path) || rules.some(isTested);
  if (isGraphql && (content || parts.query)) {
    if (content && parts.query) throw new InputError('A GraphQL request has a body or a query, and not both.');
    const { request, graphql } = (await import('./graphql.js')).readGraphql(parts.body ?? parts.query);
    Object.assign(parts, { [content ? 'body' : 'query']: request, graphql });
  }

  const facts = { host, ...content?.facts };
  const { passed, judged } = sortHeaders(incoming.headers, [...unjudged, ...(options.passed ?? [])]);
  // A rule may also test a header that is sent in any case.
  const tested = Object.entries({ ...passed, ...content?.headers }).filter(([name]) =>
    named.includes(`headers.${name}`),
  );
  const restated = options.restate?.(parts.body) ?? {};
  const operation = {
    tool,
    args: Object.fromEntries(Object.entries({ ...parts, ...restated }).filter(([, part]) => part !== undefined)),
    context: { server: link.name, facts },
  };
  const headers = judgedHeaders(link, operation, { ...judged, ...Object.fromEntries(tested) });
  for (const name of Object.keys(judged).filter((one) => !Object.hasOwn(headers, one)))
    link.tell(`The header ${name} is not sent to ${link.name}. To send it, name headers.${name} in the rule's args.`);
  return {
    request: { tool, args: { ...operation.args, headers: unlessEmpty(headers) }, facts },
    outgoing({ args }) {
      const query = fields.write(args.query);
      return {
        method,
        host,
        target: query ? `${path}?${query}` : path,
        headers: { ...passed, ...(args.headers as Record<string, string>), ...content?.headers },
        body: content?.write((restated.body ? parts.body : args.body) ?? null),
      };
    },
  };
}

export const rest: Dialect = { translate: translateRest };

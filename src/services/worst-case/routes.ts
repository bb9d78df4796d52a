import { folded } from '../../core/operation/index.js';
import { type CallRule, compile, type Mandate, type PlacedRule } from '../../core/pure.js';
import { isPattern, overlap, rulesAround } from './covers.js';

/** Some tools, with one allow rule for them from each mandate of a delegation chain. */
export interface Route {
  /** A name or a pattern. */
  readonly tool: string;
  readonly server?: string;
  readonly rules: readonly CallRule[];
  /** The place of the last mandate's rule. */
  readonly place: string;
}

export function placed(section: 'allow_calls' | 'deny_calls', { scope }: Mandate): PlacedRule[] {
  return scope[section].map((rule, at) => ({ rule, place: `${section}[${at}]` }));
}

type Tools = Pick<CallRule, 'tool' | 'server'>;

/** Whether the routes of a ready service may allow some of these tools, with no rule. */
export const mayBeRouted = ({ services = {} }: Pick<Mandate, 'services'>, { tool, server }: Tools): boolean =>
  /[ *]/.test(tool) && Object.entries(services).some(([name, { routes }]) => routes && (server ?? name) === name);

/** The tools that both name. */
export function common(a: Tools, b: Tools): Tools | undefined {
  if (a.server !== undefined && b.server !== undefined && a.server !== b.server) return undefined;
  const tool = overlap(a.tool, b.tool);
  return tool === undefined ? undefined : { tool, server: a.server ?? b.server };
}

/** Whether they share a tool in some letter case, which is how denying and shadowing go. */
export const areNear = (a: Tools, b: Tools): boolean =>
  common({ tool: folded(a.tool), server: a.server }, { tool: folded(b.tool), server: b.server }) !== undefined;

/** The tools that both name, unless a rule with an exact name keeps `rule` from them. */
export function reachedBy(mandate: Mandate, rule: CallRule, tools: Tools): Tools | undefined {
  const shared = common(rule, tools);
  return shared && rulesAround(mandate, shared).allow.some((other) => other.rule === rule) ? shared : undefined;
}

/** Every rule that speaks of some of these tools. */
export function rulesTouching(mandate: Mandate, tools: Tools): CallRule[] {
  const { allow_calls, deny_calls } = mandate.scope;
  if (isPattern(tools.tool)) return [...allow_calls, ...deny_calls].filter((rule) => areNear(rule, tools));
  const { allow, deny } = compile(mandate).rulesFor(tools.tool, tools.server);
  return [...allow, ...deny].map(({ rule }) => rule);
}

export const routeOf = ({ rule, place }: PlacedRule): Route => ({
  tool: rule.tool,
  server: rule.server,
  rules: [rule],
  place,
});

/** The ways in which a call could pass the whole chain, which is given from its root down. */
export function routesThrough(chain: readonly Mandate[]): Route[] {
  const [leaf, ...above] = chain.toReversed();
  return above.reduce(
    (routes, mandate) =>
      routes.flatMap((route) =>
        mandate.scope.allow_calls.flatMap((rule) => {
          const tools = reachedBy(mandate, rule, route);
          return tools ? [{ ...route, ...tools, rules: [...route.rules, rule] }] : [];
        }),
      ),
    leaf ? placed('allow_calls', leaf).map(routeOf) : [],
  );
}

import type { CallRule, Mandate } from '../mandate/mandate.js';
import type { RouteAnswer, ServiceRoute } from '../mandate/sections/services.js';
import { type EffectKind, effectWords } from '../operation/effect.js';
import type { Operation } from '../operation/operation.js';
import { stricter, type Verdict } from '../operation/verdict.js';
import { compileAllowedArguments, compileDeniedArguments } from './arguments.js';
import { compileTests } from './value-tests.js';

export interface Routing {
  readonly effect: EffectKind;
  readonly met: readonly RouteAnswer[];
  /** What the routes say, less those that one of these rules, which cover the call, takes over. */
  verdict(covering: readonly CallRule[]): Verdict | undefined;
}

const codes = { allow: 'allowed', ask: 'approval_required', deny: 'not_in_scope' } as const;

function compileRoute({ request, host, args, unless }: ServiceRoute): (operation: Operation) => boolean {
  const [named] = compileTests({ matches: request }, 'allow');
  const mightMeet = compileDeniedArguments({ tool: request, args });
  const mismatch = unless && compileAllowedArguments({ tool: request, ...unless });
  return (operation) => {
    const { tool, context } = operation;
    if (host !== undefined && host !== (context.facts?.host ?? host)) return false;
    return named?.judge(tool, context) === true && mightMeet(operation) && (!mismatch || !!mismatch(operation));
  };
}

const compiled = new WeakMap<ServiceRoute, (operation: Operation) => boolean>();

/** Undefined unless the call is a request to a service that has routes. */
export function routingOf({ services }: Mandate, { tool, args, context }: Operation): Routing | undefined {
  const { server = '', facts = {} } = context;
  const { routes, unmatched } = services?.[server] ?? {};
  // An MCP server may have the service's name. Its tools have no host, and no space or colon in theirs.
  if (!routes || !unmatched || !(/[ :]/.test(tool) || 'host' in facts)) return undefined;
  const seen = { tool, args: { ...args, facts }, context };
  const met = routes.filter((route) => {
    if (!compiled.has(route)) compiled.set(route, compileRoute(route));
    return compiled.get(route)?.(seen);
  });
  const answers: readonly RouteAnswer[] = met.length > 0 ? met : [unmatched];
  return {
    effect: (answers[0] ?? unmatched).effect,
    met: answers,
    verdict(covering) {
      // A rule for every tool, or for every server, was not written to let this request through.
      const own = covering.filter((rule) => rule.server === server && rule.tool !== '*');
      let verdict: Verdict | undefined;
      for (const { effect, decision, why = effectWords[effect], argument } of answers) {
        if (own.some((rule) => argument === undefined || rule.args?.[argument])) continue;
        const reason = `This request ${why}${{ allow: '', ask: ', so a person must approve it', deny: ', which the mandate forbids' }[decision]}.`;
        const said = { decision, code: codes[decision], reason, rule: `services.${server}` };
        verdict = verdict ? stricter(verdict, said) : said;
      }
      return verdict;
    },
  };
}

/** All of GraphQL has one path, so a rule for some of its top fields says nothing of a request for none of them. */
export function isAbout({ tool, args = {} }: CallRule, operation: Operation): boolean {
  const fields = Object.entries(args).filter(([name]) => /^graphql\.(query|mutation)$/.test(name));
  return (
    fields.length === 0 ||
    fields.some(([name, tests]) => compileDeniedArguments({ tool, args: { [name]: tests } })(operation))
  );
}

// What the routes of ready services let through.
import { type EffectKind, effectWords, quoted } from '../../core/operation/index.js';
import { compile, type Mandate, type Service } from '../../core/pure.js';
import { chosenOf } from '../ready/ready.js';
import type { Remark } from './dead.js';
import { operationOf } from './examples.js';
import { type Finding, findAllowed, type Inquiry } from './inquiry.js';
import type { Route } from './routes.js';
import { samplesOf, textsMatching } from './samples.js';
import { listOf } from './words.js';

const kinds: Partial<Record<EffectKind, Finding['kind']>> = {
  change: 'send',
  publish: 'send',
  destroy: 'destroy',
  access: 'destroy',
  credential: 'destroy',
  pay: 'too_wide',
  unknown: 'too_wide',
};

/** The calls to try: along the mandates' own rules for the service, and along each of its routes. */
function* ways(server: string, { routes = [] }: Service, ruled: readonly Route[]) {
  for (const route of ruled) if (route.server === server) yield { route, wanted: {} };
  for (const { request, args = {}, effect } of routes) {
    const wanted = Object.fromEntries(Object.entries(args).map(([name, tests]) => [name, [...samplesOf(tests), 'x']]));
    const tools = effect === 'look' ? [] : textsMatching(request).filter((tool) => /[ :]/.test(tool));
    for (const tool of tools.slice(0, 2))
      yield { route: { tool, server, rules: [], place: `services.${server}` }, wanted };
  }
}

/** For each service and rule, one call of each kind of effect that runs with no person. */
export async function serviceFindings(inquiry: Inquiry, ruled: readonly Route[]): Promise<Finding[]> {
  const [root] = inquiry.chain as [Mandate];
  const found = new Map<string, Finding>();
  for (const [server, service] of Object.entries(root.services ?? {})) {
    for (const { route, wanted } of service.routes ? ways(server, service, ruled) : []) {
      const operation = await findAllowed(inquiry, route, wanted);
      if (!operation) continue;
      const { effect = 'look', verdict, costs } = compile(root).assess(operationOf(operation));
      const { rule = route.place } = verdict;
      const [kind, key] = [kinds[effect], `${server} ${effect} ${rule}`];
      // What a budget counts is among the figures of spending.
      if (!kind || found.has(key) || (effect === 'pay' && costs.spending.length > 0)) continue;
      const text = `A request to ${quoted(server)} that ${effectWords[effect]} runs${effect === 'pay' ? ', and no budget counts it' : ''}.`;
      found.set(key, { kind, rule, text, operation });
    }
  }
  return [...found.values()];
}

/** What the services can do that no single call shows. */
export function serviceRemarks(chain: readonly Mandate[]): Remark[] {
  const [root, ...delegated] = chain;
  const names = (name: string) => (rule: { server?: string }) => (rule.server ?? name) === name;
  return Object.entries(root?.services ?? {}).flatMap(([name, service]) => {
    const { host, routes, protocol } = service;
    const { repositories } = chosenOf(service);
    if (!delegated.every(({ scope }) => scope.allow_calls.some(names(name)))) return [];
    const isCounted = chain.some(({ scope }) => scope.allow_calls.some((rule) => rule.spend && names(name)(rule)));
    const reads = routes?.some(({ effect, decision }) => effect === 'look' && decision === 'allow');
    const within = repositories ? `, within ${listOf(repositories)}` : '';
    const texts = [
      ...(reads ? [`It can read from ${listOf(host)}${within}. What it asks for goes there too.`] : []),
      ...(protocol === 'model' && !isCounted ? ['No budget counts what the model costs.'] : []),
    ];
    return texts.length > 0 ? [{ rule: `services.${name}`, text: texts.join(' ') }] : [];
  });
}

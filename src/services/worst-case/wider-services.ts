import { decimal, exactEncoding, quoted } from '../../core/operation/index.js';
import type { CallRule, Mandate, Service } from '../../core/pure.js';
import { hostCovered } from '../issuing/narrower.js';
import { pins } from '../ready/kind.js';
import { chosenOf, type ReadyName, readyKinds, readyTerms } from '../ready/ready.js';
import { isLooser, type Widened } from './wider-calls.js';
import { listOf, toolsText } from './words.js';

const differ = (one: unknown, other: unknown): boolean => exactEncoding([one]) !== exactEncoding([other]);

const answersOf = ({ routes = [], unmatched }: Service) => [...routes, ...(unmatched ? [unmatched] : [])];

/** Whether its routes are what this release makes of its choices, so that comparing the choices is enough. */
function isOfThisRelease(service: Service): boolean {
  const { ready = '', host } = service;
  if (!Object.hasOwn(readyKinds, ready)) return false;
  return !differ(answersOf(readyTerms(ready as ReadyName, host, chosenOf(service))), answersOf(service));
}

function* widerRoutes(old: Service, now: Service): Generator<string> {
  if (!now.routes || !differ(answersOf(old), answersOf(now))) return;
  if (old.ready !== now.ready || !isOfThisRelease(old) || !isOfThisRelease(now))
    return yield `Has the routes of ${now.ready} in this release, which could not be shown to be narrower.`;
  for (const pin of pins) {
    const [was, is] = [old, now].map((service) => chosenOf(service)[pin] ?? (pin === 'paths' ? ['/'] : []));
    const added = is?.filter((one) => !was?.some((known) => known === one || (pin === 'paths' && known === '/')));
    if (added?.length) yield `Adds ${listOf(added)} to its ${pin}.`;
  }
  const looser = answersOf(now).filter(({ effect, why, decision }) =>
    answersOf(old).some((was) => was.effect === effect && was.why === why && isLooser(decision, was.decision)),
  );
  const said = looser.map(({ effect, decision }) => `${effect} (${decision})`);
  if (said.length > 0) yield `Is more lenient with the effects ${listOf([...new Set(said)])}.`;
}

function* widerTerms(old: Service, now: Service): Generator<string> {
  const hosts = now.host.filter((host) => !old.host.some((known) => hostCovered(host, known)));
  if (hosts.length > 0) yield `Adds ${listOf(hosts)}.`;
  if (old.upstream !== now.upstream) yield `Sends its requests to ${now.upstream ?? 'its own host'}.`;
  if (now.credential && differ(old.credential, now.credential))
    yield `Uses ${now.credential.variable} where it had another credential, another place for it, or none.`;
  if (old.protocol !== now.protocol) yield `Is read as ${now.protocol}, not as ${old.protocol}.`;
  const cheaper = Object.entries(now.prices ?? {}).filter(([model, price]) =>
    Object.entries(price).some(([kind, amount]) => {
      const was = old.prices?.[model]?.[kind as keyof typeof price];
      return was === undefined || decimal(amount).lt(was);
    }),
  );
  if (cheaper.length > 0) yield `Has a new or lower price for ${listOf(cheaper.map(([model]) => quoted(model)))}.`;
  yield* widerRoutes(old, now);
}

/** Where a rule is gone, a ready service's routes decide again, without the rule's tests and limits. */
function* lostRules(before: Mandate, after: Mandate, name: string): Generator<string> {
  const isFor = ({ server = name, tool }: CallRule): boolean => server === name && /[ *]/.test(tool);
  const restricts = ({ tool: _tool, server: _server, ...rest }: CallRule): boolean => Object.keys(rest).length > 0;
  const kept = new Set(after.scope.deny_calls.map(exactEncoding));
  const hasSuccessor = (rule: CallRule): boolean =>
    after.scope.allow_calls.some(({ tool, server }) => tool === rule.tool && server === rule.server);
  const gone = [
    ...before.scope.deny_calls.filter((rule) => !kept.has(exactEncoding(rule))),
    ...before.scope.allow_calls.filter((rule) => restricts(rule) && !hasSuccessor(rule)),
  ];
  for (const rule of gone.filter(isFor)) yield `${toolsText(rule)} loses a rule, and falls to the service's routes.`;
}

export function widerServices(before: Mandate, after: Mandate): Widened[] {
  return Object.entries(after.services ?? {}).flatMap(([name, now]) => {
    const old = Object.hasOwn(before.services ?? {}, name) ? before.services?.[name] : undefined;
    const credential = now.credential ? `, with ${now.credential.variable}` : '';
    const texts = old
      ? [...widerTerms(old, now), ...(now.routes ? lostRules(before, after, name) : [])]
      : [`Is new, and reaches ${now.upstream ?? listOf(now.host)}${credential}.`];
    return texts.map((text) => ({ rule: `services.${name}`, text }));
  });
}

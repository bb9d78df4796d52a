// The APIs of Anthropic, OpenAI and Gemini, and those that copy them.
import { createHash } from 'node:crypto';
import {
  Failure,
  frozenJson,
  InputError,
  isJsonObject,
  type Json,
  type JsonObject,
  limit,
  numberFromText,
  quoted,
  stringifyJson,
} from '../../../core/operation/index.js';
import { compile, type ModelPrice, type Usage } from '../../../core/pure.js';
import { placeholderFor } from '../credential.js';
import { argumentsOf } from '../http/ambiguity.js';
import type { Dialect, Incoming, Translation, Watcher } from '../http/dialect.js';
import { translateRest } from '../http/rest.js';
import type { Link } from '../protocol.js';
import { remoteIn, snake } from './remote.js';
import { Report } from './report.js';
import { dollarsFor, mostTokens, noTokens, priceOf, type Tokens, totalOf } from './tokens.js';

const writing = /\/(messages|responses(\/compact)?|completions)\/?$|:(streamG|g)enerateContent$/;
const reading = /\/embeddings\/?$|:(embedContent|batchEmbedContents)$/;
const counting = /\/(count|input)_tokens\/?$|:countTokens$/;

/** They switch features on, which the body then has to ask for, or they name the client and its conversation. */
const harmlessHeader =
  /^((anthropic|openai)-beta|anthropic-dangerous-direct-browser-access|x-app|originator|version|(session|conversation|thread)[_-]id|x-(client-request-id|(claude-code|codex|openai-subagent|gemini-api)[\w-]*))$/;

/** Each request repeats the whole conversation, so a receipt binds it by hash and keeps no copy. */
const conversation = /^(messages|system|input|instructions|prompt|contents?|system_instruction|tools|requests?)$/;

const hashOf = (value: Json): string => `sha256:${createHash('sha256').update(stringifyJson(value)).digest('hex')}`;

const condensed = (body: JsonObject): JsonObject =>
  Object.fromEntries(
    Object.entries(body).map(([key, value]) => [key, conversation.test(snake(key)) ? hashOf(value) : value]),
  );

function amountsOf(tokens: Tokens, price: ModelPrice | undefined): Record<string, string> {
  return { tokens: totalOf(tokens).toFixed(), ...(price && { dollars: dollarsFor(tokens, price).toFixed() }) };
}

/** With these a provider says that it did not take the request on, and bills nothing. */
const isTurnedAway = (status: number): boolean =>
  (status >= 400 && status < 500 && status !== 408 && status !== 499) || status === 503 || status === 529;

function watcher(link: Link, most: Tokens, price: ModelPrice | undefined, status: number): Watcher {
  const report = new Report();
  return {
    see: (chunk) => report.see(chunk),
    outcome(whole) {
      const tokens = report.tokens(whole, most.output) ?? (isTurnedAway(status) ? noTokens : undefined);
      if (!tokens && whole && totalOf(most).gt(0))
        link.tell(`An answer of ${link.name} reported no usage, so the most that it could have used stays charged.`);
      if (!tokens) return {};
      const used = amountsOf(tokens, price);
      const pairs = Object.entries(amountsOf(most, price)).map(([unit, reserved]) => [
        unit,
        { reserved, used: used[unit] },
      ]);
      return { usage: Object.fromEntries(pairs) as Usage };
    },
  };
}

/** Gemini's clients may put their key in the query, and can ask for an answer that leaves the usage out. */
function queryOf({ query }: Incoming, { service }: Link): string {
  if ([...new URLSearchParams(query).keys()].some((name) => /^\$?fields$/i.test(name)))
    throw new InputError('The query has `fields`, which could hide the usage. Leave it out.');
  const ours = service.credential && `key=${placeholderFor(service.credential.variable)}`;
  return query
    .split('&')
    .filter((field) => field !== ours)
    .join('&');
}

async function translate(incoming: Incoming, link: Link): Promise<Translation> {
  const { method, path, host } = incoming;
  const isMetered = method === 'POST' && [writing, reading, counting].some((route) => route.test(path));
  let meter: { most: Tokens; price: ModelPrice | undefined; model: string } | undefined;

  function restate(body: Json | undefined): JsonObject {
    if (isMetered && !isJsonObject(body)) throw new InputError('A request to a model must be a JSON object.');
    if (!isJsonObject(body)) return {};
    const { features, urls } = remoteIn(body, host);
    const remote = { ...(features.length > 0 && { remote: features }), ...(urls.length > 0 && { urls }) };
    if (!isMetered) return remote;
    const model = /\/models\/([^/:]+):\w+$/.exec(path)?.[1] ?? (typeof body.model === 'string' ? body.model : '');
    const most = counting.test(path) ? noTokens : mostTokens(body, writing.test(path));
    meter = { most, model, price: priceOf(link.service.prices ?? {}, model) };
    const usage = Object.entries(amountsOf(most, meter.price)).map(([unit, amount]) => [unit, numberFromText(amount)]);
    return { ...remote, body: condensed(body), model, usage: Object.fromEntries(usage) };
  }

  const passed = Object.keys(incoming.headers).filter((name) => harmlessHeader.test(name));
  const options = { most: limit('message_bytes'), passed, restate };
  const translation = await translateRest({ ...incoming, query: queryOf(incoming, link) }, link, options);
  const { tool, args, facts } = translation.request;
  const operation = { tool, args: frozenJson(args) as JsonObject, context: { server: link.name, facts } };
  const policies = link.chain().map(compile);
  const met = policies.flatMap((policy) => policy.rulesMet(tool, operation.context).allow);
  if (meter && !meter.price && met.some(({ rule }) => rule.spend?.arg === 'usage.dollars'))
    throw new Failure(
      'argument_refused',
      `The model ${quoted(meter.model)} has no price under services.${link.name}.prices, so its cost cannot be counted.`,
    );
  const { remote } = operation.args;
  // A ready service has a route for it.
  const ruling = remote && !link.service.routes ? policies[0]?.assess(operation) : undefined;
  if (ruling && ruling.verdict.rule !== 'otherwise' && !ruling.rules.flatMap(argumentsOf).includes('remote'))
    throw new Failure(
      'argument_refused',
      `The request has the provider reach other hosts (${quoted(String(remote))}). No rule allows that under \`remote\`.`,
    );
  const { most, price } = meter ?? {};
  return most ? { ...translation, watch: (status) => watcher(link, most, price, status) } : translation;
}

export const model: Dialect = { translate, declinesUpgrade: true };

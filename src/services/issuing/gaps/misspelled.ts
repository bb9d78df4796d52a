// Every field that holds names, commands, patterns, paths or hosts, with the spelling that it takes.

import { folded, quoted } from '../../../core/operation/index.js';
import { type ArgumentRule, argumentLists, type CallRule } from '../../../core/pure.js';
import { usualName } from '../host-tools.js';
import type { Gap, Place, Terms } from './gap.js';
import * as spelled from './spelling.js';

export type Misspelling = Gap & { readonly text: string };

type Field = readonly [path: Place, value: unknown, spelling: spelled.Spelling];

function* gapsOf([path, value, spelling]: Field): Generator<Misspelling> {
  if (Array.isArray(value)) for (const [at, one] of value.entries()) yield* gapsOf([[...path, at], one, spelling]);
  const cause = typeof value === 'string' && spelling(value);
  if (cause) yield { path, text: value, cause: `${quoted(value)} ${cause}` };
}

function toolSpelling({ scope, tools = [], coding }: Terms, restricts: boolean, server?: string): spelled.Spelling {
  const isFamily = (pattern: string): boolean =>
    [...scope.allow_calls, ...tools].some(({ tool }) => tool.startsWith(pattern.slice(0, -1)) && !tool.includes('.*'));
  return (text) =>
    spelled.toolName(text) ??
    (restricts ? spelled.everyTool(text) : undefined) ??
    (restricts && text.includes('.*') && !isFamily(text) ? spelled.plainDot(text) : undefined) ??
    (coding && server === undefined && text.includes(' ') ? spelled.asCommand(text) : undefined);
}

/** A hook hands the guard one name for all of a host's tools that do the same. */
function aliasSpelling({ scope, coding }: Terms): spelled.Spelling {
  return (text) => {
    const usual = usualName(text);
    const isHosts = coding !== undefined || /^(Multi|Notebook)/.test(text);
    if (!isHosts || folded(usual) === folded(text) || scope.allow_calls.some(({ tool }) => tool === text))
      return undefined;
    if (scope.deny_calls.some(({ tool }) => tool === usual)) return undefined;
    return `reaches the guard from a hook as ${usual}. Write that, or add \`server\` if it is a server's tool.`;
  };
}

function* testFields(at: Place, tests: ArgumentRule, denies: boolean, path: spelled.Spelling): Generator<Field> {
  yield [[...at, 'in'], tests.in, spelled.exactValue(denies)];
  yield [[...at, 'matches'], tests.matches, spelled.expression(denies)];
  yield [[...at, 'under'], tests.under, path];
  for (const key of ['host', 'email_domain'] as const) yield [[...at, key], tests[key], spelled.host];
}

function* ruleFields(terms: Terms, at: Place, rule: CallRule, path: spelled.Spelling): Generator<Field> {
  const denies = at.includes('deny_calls');
  yield [[...at, 'tool'], rule.tool, toolSpelling(terms, denies || rule.approval !== undefined, rule.server)];
  if (denies && rule.server === undefined) yield [[...at, 'tool'], rule.tool, aliasSpelling(terms)];
  yield [[...at, 'server'], rule.server, spelled.serverName];
  yield [[...at, 'files'], rule.files, spelled.argumentInList];
  yield [[...at, 'rate_limit', 'by'], rule.rate_limit?.by, spelled.argumentKey];
  for (const [argument, tests] of Object.entries(rule.args ?? {})) {
    yield [[...at, 'args', argument], argument, spelled.argumentKey];
    yield* testFields([...at, 'args', argument], tests, denies, path);
  }
}

function* conditionFields(at: Place, when: Readonly<Record<string, readonly string[]>> = {}): Generator<Field> {
  for (const [key, patterns] of Object.entries(when)) {
    yield [[...at, 'when', key], key, spelled.argumentKey];
    yield [[...at, 'when', key], patterns, spelled.valuePattern];
  }
}

function* fieldsOf(terms: Terms, path: spelled.Spelling): Generator<Field> {
  const { scope, tools = [], coding, sandbox } = terms;
  for (const section of ['allow_calls', 'deny_calls'] as const)
    for (const [at, rule] of scope[section].entries()) yield* ruleFields(terms, ['scope', section, at], rule, path);
  yield [['scope', 'jurisdiction'], scope.jurisdiction, spelled.oneOfList];

  for (const [at, label] of tools.entries()) {
    yield [['tools', at, 'tool'], label.tool, spelled.toolName];
    yield [['tools', at, 'server'], label.server, spelled.serverName];
    for (const key of argumentLists) yield [['tools', at, key], label[key], spelled.argumentInList];
    yield* conditionFields(['tools', at], label.when);
    for (const [which, trusted] of (label.trusted_fields ?? []).entries()) {
      const place = ['tools', at, 'trusted_fields', which];
      yield [[...place, 'field'], trusted.field, spelled.oneOfList];
      yield [[...place, 'for'], trusted.for, spelled.toolName];
      yield* conditionFields(place, trusted.when);
    }
  }
  yield [['trusted_values'], terms.trusted_values, spelled.exactValue(false)];

  for (const key of ['project', 'write', 'secrets'] as const) yield [['coding', key], coding?.[key], path];
  for (const key of ['hosts', 'send_to'] as const) yield [['coding', key], coding?.[key], spelled.host];
  for (const key of ['allow', 'ask', 'deny'] as const)
    yield [['coding', 'commands', key], coding?.commands?.[key], spelled.command];
  yield [['coding', 'shell_tools'], coding?.shell_tools, spelled.toolName];
  for (const key of ['read', 'write', 'hide'] as const) yield [['sandbox', key], sandbox?.[key], path];
  yield [['sandbox', 'hosts'], sandbox?.hosts, spelled.host];
  yield [
    ['private_addresses'],
    terms.private_addresses,
    (text) => (text.includes('/') ? undefined : spelled.host(text)),
  ];
}

export function* misspelled(
  terms: Terms,
  exists: (path: string) => boolean,
  isWanted = (_: Place): boolean => true,
): Generator<Misspelling> {
  for (const field of fieldsOf(terms, spelled.path(exists))) if (isWanted(field[0])) yield* gapsOf(field);
}

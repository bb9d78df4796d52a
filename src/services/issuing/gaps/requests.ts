// Rules for a service that no request could meet. An allow rule would allow nothing, and a deny rule deny nothing.

import { isRequest, quoted } from '../../../core/operation/index.js';
import { type CallRule, matchesPattern, type Service } from '../../../core/pure.js';
import { sqlTool } from '../../../defences/sql/defence.js';
import { cloudGaps } from './cloud.js';
import type { Gap, Place, Terms } from './gap.js';
import { gitGaps } from './git.js';

const methods =
  /^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|QUERY|PROPFIND|PROPPATCH|MKCOL|COPY|MOVE|LOCK|UNLOCK|REPORT|SEARCH|PURGE|\*)$/;

function requestSpelling(tool: string): string | undefined {
  if (tool === '*' || /^git( |\*$)/.test(tool)) return undefined;
  const [, method = '', path = ''] = /^(\S+) ([/*].*)$/s.exec(tool) ?? [];
  if (!methods.test(method))
    return 'is not a method in capitals and a path. Write GET /v1/items/*, or "* /v1/items" for any method.';
  if (/[?#]/.test(path)) return 'has a query. Write the path alone, and test query.NAME under `args`.';
  const named = /(?<=\/)(:\w+|\{[^/]*\}|<[^/]*>)/g;
  if (named.test(path))
    return `would be taken letter for letter. Write ${quoted(`${method} ${path.replace(named, '*')}`)}.`;
  const isSpelled =
    /^([\w.~!$&'()*+,=:@/-]|%(?![46][1-9A-F]|[57][\dA]|3[\dAD]|2[146-9AC-E]|40|5F|7E)[\dA-F]{2})*$/.test(path);
  if (isSpelled && !/\/\/|\/\.\.?(\/|$)/.test(path)) return undefined;
  return 'matches no request. In a path, percent-encode only spaces, non-ASCII and the like, in capitals, and leave out dot segments.';
}

function* modelGaps(at: Place, { spend }: CallRule, { prices }: Service): Generator<Gap> {
  const path = [...at, 'spend'];
  if (spend && (!/^usage\.(tokens|dollars)$/.test(spend.arg) || spend.decimals !== 0))
    yield { path, cause: 'of a model is read from usage.tokens or usage.dollars, with no `decimals`.' };
  if (spend?.arg === 'usage.dollars' && !prices)
    yield { path, cause: 'counts dollars, so the service needs `prices`, as in { "*": { input: 3, output: 15 } }.' };
}

function* argumentGaps(at: Place, rule: CallRule, service: Service | undefined): Generator<Gap> {
  const { args = {}, spend } = rule;
  const isModel = service?.protocol === 'model';
  if (isModel) yield* modelGaps(at, rule, service);
  const named: [Place, string | undefined][] = Object.keys(args).map((name) => [['args', name], name]);
  for (const [place, name] of [...named, [['spend', 'arg'], spend?.arg] as const]) {
    if (name === undefined || (isModel && /^(model|remote|urls|usage(\.(tokens|dollars))?)$/.test(name))) continue;
    const path = [...at, ...place];
    if (!/^(query|body|headers|graphql)(\.|$)/.test(name))
      yield {
        path,
        cause: `${quoted(name)} is no part of a request. Write body.${name}, query.${name} or headers.NAME.`,
      };
    else if (name.includes('['))
      yield {
        path,
        cause: `${quoted(name)} has brackets. Write ${name.replace(/\[\d*\]/g, '').replace(/\[(.*?)\]/g, '.$1')}.`,
      };
    else if (name.startsWith('headers.') && name !== name.toLowerCase())
      yield { path, cause: `${quoted(name)} names a header, which is in lower case. Write ${name.toLowerCase()}.` };
  }
}

function* statementGaps(at: Place, { tool, args = {} }: CallRule): Generator<Gap> {
  if (!matchesPattern(tool, sqlTool))
    yield { path: [...at, 'tool'], cause: `${quoted(tool)} matches nothing. Every statement has the tool sql.` };
  for (const name of Object.keys(args).filter((one) => one !== 'text' && one !== 'parameters'))
    yield {
      path: [...at, 'args', name],
      cause: `${quoted(name)} is no part of a statement. Write text or parameters.`,
    };
}

export function* requestGaps({ scope, services }: Terms): Generator<Gap> {
  if (!services) return;
  for (const section of ['allow_calls', 'deny_calls'] as const) {
    for (const [index, rule] of scope[section].entries()) {
      const { tool, server } = rule;
      const at = ['scope', section, index];
      const isDeclared = server !== undefined && Object.hasOwn(services, server);
      if (server !== undefined && !isDeclared && isRequest(tool)) {
        const cause = `${quoted(server)} is no service of this mandate, which has ${Object.keys(services).join(', ')}.`;
        yield { path: [...at, 'server'], cause };
      }
      if (isDeclared && services[server]?.protocol === 'postgres') yield* statementGaps(at, rule);
      if (isDeclared) yield* cloudGaps(at, rule, services[server]?.protocol);
      if (
        !(isDeclared
          ? /^(http|github|model)$/.test(services[server]?.protocol ?? '')
          : server === undefined && isRequest(tool))
      )
        continue;
      const cause = requestSpelling(tool);
      if (cause) yield { path: [...at, 'tool'], cause: `${quoted(tool)} ${cause}` };
      else if (tool.startsWith('git')) yield* gitGaps(at, rule);
      else if (/^\S+ [/*]/.test(tool)) yield* argumentGaps(at, rule, isDeclared ? services[server] : undefined);
    }
  }
}

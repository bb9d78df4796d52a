import { quoted, stringifyJson } from '../../core/operation/index.js';
import type { ArgumentRule } from '../../core/pure.js';
import { isPattern, valueOfLiteral } from './covers.js';

const mostNamed = 8;

export function listOf(items: readonly string[]): string {
  const more = items.length > mostNamed ? ` and ${items.length - mostNamed} more` : '';
  return items.slice(0, mostNamed).join(', ') + more;
}

export function toolsText({ tool, server }: { readonly tool: string; readonly server?: string }): string {
  const named = tool === '*' ? 'Any tool' : `${isPattern(tool) ? 'Any tool named ' : ''}${quoted(tool)}`;
  return server === undefined ? named : `${named} of ${quoted(server)}`;
}

/** The places that an argument's tests leave open. */
export function placesText({ in: listed, under, host, email_domain, matches, min, max, sql }: ArgumentRule): string {
  if (listed) return listOf(listed.map((literal) => stringifyJson(valueOfLiteral(literal))));
  if (under) return `all that is inside ${listOf(under)}`;
  if (host) return host.includes('*') ? 'any host' : listOf(host);
  if (email_domain) return email_domain.includes('*') ? 'any address' : `any address at ${listOf(email_domain)}`;
  if (sql)
    return `${sql.kinds ? `SQL of the kinds ${listOf(sql.kinds)}` : 'any SQL'} on ${sql.tables ? listOf(sql.tables) : 'any table'}`;
  if (matches !== undefined) return `whatever matches ${quoted(matches)}`;
  return `the numbers${min === undefined ? '' : ` from ${min}`}${max === undefined ? '' : ` up to ${max}`}`;
}

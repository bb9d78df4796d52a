// Links that a call only cites, which `context.layers.citations` lists.
import { isJsonList, isJsonObject, type Json, type JsonObject, type Operation } from '../../core/operation/index.js';

/** Any other argument might be fetched, or run. */
const proseName =
  /^(body|text|content|message|summary|description|comment|notes?|report|markdown|new_?(string|text))$/i;

/** A link that stands by itself, in brackets or as the target of a Markdown link. An image would be fetched. */
const standing =
  /(?<=^|[\s<]|(?<!\])\(|(?<!!\[[^\]]{0,500})\]\()https?:\/\/(?:[^\s<>()]|\([^\s<>()]*\))+?(?=[.,;:!?]?(?:[\s>)]|$))/g;

function mapProse(value: Json, change: (text: string) => string, name = ''): Json {
  if (isJsonList(value)) return value.map((item) => mapProse(item, change, name));
  if (isJsonObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, mapProse(field, change, key)]));
  return typeof value === 'string' && proseName.test(name) ? change(value) : value;
}

export function linksInProse(args: JsonObject): string[] {
  const links = new Set<string>();
  mapProse(args, (text) => text.replace(standing, (link) => links.add(link) && link));
  return [...links];
}

export function withoutCitations({ args, context }: Operation): Json {
  const cited = new Set(context.layers?.citations as readonly string[] | undefined);
  return cited.size === 0
    ? args
    : mapProse(args, (text) => text.replace(standing, (link) => (cited.has(link) ? '' : link)));
}

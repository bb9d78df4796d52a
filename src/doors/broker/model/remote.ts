// What a request has the provider do at other hosts. Such a feature is a way out that no sandbox sees.
import { isJsonList, isJsonObject, type Json, type JsonObject } from '../../../core/operation/index.js';

export interface Remote {
  readonly features: readonly string[];
  readonly urls: readonly string[];
}

/** Gemini takes every name in either spelling. */
export const snake = (name: string): string => name.replace(/(?<=[a-z\d])[A-Z]/g, '_$&').toLowerCase();

/** Tools that the client runs, or that only search the request's own tools. Any other is taken to reach out. */
const ofClient =
  /^(custom|function(_declarations)?|namespace|bash|text_editor|memory|computer(_use(_preview)?)?|local_shell|apply_patch|tool_search(_tool_\w+)?)$/;

/** They hold a tool's schema, arguments or result, or a label, which the provider does not act on. */
const inert =
  /^(input_schema|input_examples|parameters|schema|\w+_schema|args|arguments|function_response|metadata|client_metadata)$/;

/** They repeat where an earlier search has been. */
const ofHistory = /^(web_(search|fetch)_result(_location)?|url_citation|web_search_call)$/;

function featuresOf(tool: Json): string[] {
  if (!isJsonObject(tool)) return ['unknown'];
  const { type, environment, external_web_access: isLive } = tool;
  // Gemini names each kind of tool by a key, and Anthropic's own functions need no type.
  if (typeof type !== 'string') return tool.input_schema === undefined ? Object.keys(tool).map(snake) : [];
  const kind = type.replace(/(_preview)?_\d{4}_?\d\d_?\d\d$|_toolset$/, '').replace(/^(web_search)_preview$/, '$1');
  if (kind === 'web_search' && isLive === false) return [];
  return kind === 'shell' && (!isJsonObject(environment) || environment.type === 'local') ? [] : [kind];
}

/** `host` is the provider's own, whose addresses name files that it keeps. */
export function remoteIn(request: Json, host: string): Remote {
  const [features, urls] = [new Set<string>(), new Set<string>()];
  const noteAddress = (address: Json): void => {
    if (typeof address !== 'string' || /^data:/i.test(address) || address.startsWith(`https://${host}/`)) return;
    urls.add(address);
    features.add('url');
  };
  function visitFields(object: JsonObject): void {
    const type = typeof object.type === 'string' ? object.type : '';
    for (const [written, value] of Object.entries(object)) {
      const key = snake(written);
      const items = isJsonList(value) ? value : [value];
      const isRecord = ofHistory.test(type) && /^(url|action)$/.test(key);
      if (value === null || isRecord || (key === 'input' && type.endsWith('tool_use'))) continue;
      // A function's result may carry a file for the provider to fetch, beside its data.
      if (key === 'function_response' && isJsonObject(value)) visit(value.parts);
      if (inert.test(key)) continue;
      if (key === 'tools') for (const kind of items.flatMap(featuresOf)) if (!ofClient.test(kind)) features.add(kind);
      if (key === 'mcp_servers' && items.length > 0) features.add('mcp');
      if (key === 'web_search_options') features.add('web_search');
      if (key === 'model' && /(^|-)(search|deep-research)(-|$)/.test(String(value))) features.add('web_search');
      if (/(^|_)ur[il]s?$/.test(key)) items.forEach(noteAddress);
      visit(value);
    }
  }
  function visit(value: Json | undefined): void {
    if (isJsonList(value)) value.forEach(visit);
    else if (isJsonObject(value)) visitFields(value);
  }
  visit(request);
  return { features: [...features].sort(), urls: [...urls] };
}

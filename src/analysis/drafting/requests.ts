// What a draft says of services, and of the requests that were made to them.
import { isRequest, type JsonObject } from '../../core/operation/index.js';
import type { Service } from '../../core/pure.js';
import { type Observation, withheld } from './recording.js';
import { entry, section } from './yaml.js';

/** Its hosts and credential are spelled out, since a later release might have other defaults. */
function fileFormOf({ protocol, ready, chosen, host, upstream, credential, prices }: Service): object {
  return {
    ...(ready ? { ready, ...chosen } : { protocol }),
    host: host.length > 0 ? host : undefined,
    upstream,
    credential,
    prices,
  };
}

/** The section for those of the services that were used. */
export function serviceLines(services: Readonly<Record<string, Service>>, calls: readonly Observation[]): string[] {
  const used = new Set(calls.map(({ server }) => server));
  const lines = Object.entries(services).flatMap(([name, service]) =>
    used.has(name) ? entry(name, fileFormOf(service)) : [],
  );
  return lines.length > 0 ? [...section('services', lines), ''] : [];
}

const isRead = (tool: string): boolean => /^(GET|HEAD) \/|^git fetch$/.test(tool);

/** What a tool's definition would say of a request. Its answer may come from strangers, and it goes to one service. */
export function definitionOf(tool: string): JsonObject | undefined {
  if (!isRequest(tool) && !tool.startsWith('git ')) return undefined;
  const destructiveHint = tool.startsWith('DELETE ');
  return { annotations: { readOnlyHint: isRead(tool), openWorldHint: false, destructiveHint } };
}

/** A conversation is never the same twice, so of a request to a model only the model is learned. */
function withoutConversation(call: Observation): Observation {
  const { args, tool } = call;
  return isRequest(tool) && args.usage ? { ...call, args: { ...args, body: withheld, usage: withheld } } : call;
}

/** A path that was read with several ids stands for any id. A request that changes something keeps its own path. */
export function asDrafted(calls: readonly Observation[]): (Observation & { readonly seenAs?: string })[] {
  const shapeOf = (tool: string): string =>
    isRead(tool)
      ? tool
          .split('/')
          .map((part, at) => (at > 1 && /\d/.test(part) && !/^v\d+$/.test(part) ? '*' : part))
          .join('/')
      : tool;
  const paths = new Map<string, Set<string>>();
  for (const { server, tool } of calls) {
    const key = `${server} ${shapeOf(tool)}`;
    paths.set(key, (paths.get(key) ?? new Set<string>()).add(tool));
  }
  return calls.map(withoutConversation).map((call) => {
    const tool = shapeOf(call.tool);
    return (paths.get(`${call.server} ${tool}`)?.size ?? 0) > 1 ? { ...call, tool, seenAs: call.tool } : call;
  });
}

import { frozenJson, type JsonObject } from '../../core/operation/index.js';
import { resumeTool } from './calls/resume.js';
import { type Catalog, definitionsIn } from './catalog.js';
import type { Gateway } from './gateway.js';
import type { Link } from './link.js';
import { methodPrefix } from './methods.js';
import { definitionOf, type Tool } from './tool-server.js';
import type { Request, Response } from './wire/message.js';

/** The tools that extensions answer by themselves. */
export async function ownTools({ extensions = [], session, server }: Gateway): Promise<Tool[]> {
  return (await Promise.all(extensions.map((extension) => extension.tools?.({ session, server }) ?? []))).flat();
}

/** One page of the server's tools, less those that the agent could never call. Ours follow on the last page. */
export async function listTools(
  { gateway, link, catalog }: { gateway: Gateway; link: Link; catalog: Catalog },
  request: Request,
  signal: AbortSignal,
): Promise<Response> {
  const { guard, session, server, mandate, extensions = [] } = gateway;
  const cursor = request.params?.cursor;
  // What the server showed before may not be what it runs now, even if this list fails or leaves a tool out.
  if (cursor === undefined) catalog.forget();
  const learn = catalog.learner();
  const response = await link.request(request, signal);
  const { result } = response;
  if (!result) return response;
  const page = definitionsIn(result);
  learn(page);

  const own = (await ownTools(gateway)).map(definitionOf);
  const taken = new Set([...own.map(({ name }) => name), mandate && resumeTool.name]);
  const names = page.map(({ name }) => name).filter((name) => !name.startsWith(methodPrefix) && !taken.has(name));
  const inScope = new Set(await guard.toolsInScope(names, server));
  let tools: readonly JsonObject[] = page.filter(({ name }) => inScope.has(name));
  for (const extension of extensions) tools = (await extension.listed?.(tools, { session, server })) ?? tools;

  // Some clients stop at an empty cursor, and those that go on have been given our tools already.
  if (!result.nextCursor && (cursor !== '' || result.nextCursor === '')) {
    tools = [...tools, ...own];
    if (await mandate?.mayAsk()) tools = [...tools, frozenJson(resumeTool) as JsonObject];
  }
  return { ...response, result: { ...result, tools } };
}

// A coding agent tries its own application in a browser. What it types there goes to a program that it could run anyway.

import { type Operation, textsIn } from '../../core/operation/index.js';
import { endpointOf, isLoopback, type Mandate } from '../../core/pure.js';
import type { Call } from './call.js';
import type { Memory } from './memory.js';

const browserOf = ({ tool, context }: Operation): string | undefined =>
  tool.startsWith('browser_') ? context.server : undefined;

const isLocal = (url: string): boolean => /^https?:\/\//i.test(url) && isLoopback(endpointOf(url)?.host ?? '');

export const isOnThisMachine = (operation: Operation, memory: Memory): boolean =>
  memory.localBrowser !== undefined && memory.localBrowser === browserOf(operation);

const leaving = (memory: Memory): Memory => ({ ...memory, localBrowser: undefined });

export function afterNavigating(
  memory: Memory,
  operation: Operation,
  { destinations = [] }: Call,
  { coding }: Mandate,
): Memory {
  const server = coding && browserOf(operation);
  if (server && destinations.length > 0 && destinations.every(({ text }) => isLocal(text)))
    return memory.localBrowser === server ? memory : { ...memory, localBrowser: server };
  const moves = destinations.length > 0 || /_(back|forward|tabs)$/.test(operation.tool);
  return moves && isOnThisMachine(operation, memory) ? leaving(memory) : memory;
}

/** A click or a redirect can lead anywhere, and Playwright's server says where. A page that forges this only adds questions. */
export const reportsElsewhere = (operation: Operation, result: unknown): boolean =>
  browserOf(operation) !== undefined &&
  [...textsIn(result)].some((text) => [...text.matchAll(/Page URL: (\S+)/g)].some(([, url = '']) => !isLocal(url)));

export const afterReport = (memory: Memory, isElsewhere = false): Memory =>
  isElsewhere && memory.localBrowser !== undefined ? leaving(memory) : memory;

// Events that come over a connection, where any code of the agent's can forge one. They are believed as the server's
// `agent` role is: about the call that is wanted, and about nothing that would loosen a verdict.
import type { Readable } from 'node:stream';
import { type Chain, type LocalSession, realPath } from '../../core/index.js';
import type { CallRequest, Verdict } from '../../core/operation/index.js';
import { compile, isInside } from '../../core/pure.js';
import type { HookEvent } from './event.js';
import { explain, type HookCall, releaseOf, verdictOf } from './handle.js';
import { hostNamed } from './hosts.js';
import { readEvent, uncheckable } from './input.js';

export interface Relay extends HookCall {
  /** The guard chose it, and it is never clean. */
  readonly session: LocalSession;
  /** A working folder that lies in none of these is taken to be the first. */
  readonly folders: readonly string[];
  /** Whether a call is left to the door that it reaches next, or to the sandbox. */
  passes?(request: CallRequest): boolean;
}

/** Whether a call would be asked about only because no rule names its tool. */
export const isUnnamed = (chain: Chain, { tool, server, builtin }: CallRequest): boolean =>
  chain.every((mandate) => {
    const { named, deny, readings } = compile(mandate).rulesMet(tool, { server, builtin });
    return mandate.scope.otherwise === 'ask' && !named && deny.length + readings.length === 0;
  });

function placed(request: CallRequest, folders: readonly string[]): CallRequest {
  const cwd = realPath(request.cwd ?? '.', folders[0]);
  return { ...request, cwd: folders.some((folder) => isInside(cwd, folder)) ? cwd : folders[0] };
}

/** A prompt would make its words trusted, and a start could clear the session, so neither is heard. */
export async function handleRelayed(event: HookEvent, relay: Relay): Promise<Verdict | undefined> {
  if ((event.type !== 'before' && event.type !== 'after') || relay.passes?.(event.request)) return undefined;
  const { session, wait, signal } = relay;
  const request = placed(event.request, relay.folders);
  // There is no hand-over, so the gateway judges an MCP call in full whatever was said here.
  if (event.type === 'before') return verdictOf(session.begin(request, { note: event.note, wait, signal }));
  const receipt = await releaseOf(request, session.id, relay);
  // A made-up result could pass for a trusted one, and the word that nothing left would give money back.
  const status = event.interrupted ? 'unknown' : event.failed ? 'failed' : 'done';
  if (receipt !== undefined) await session.settle(receipt, { status });
  return undefined;
}

/** The answer for the host, which blocks whatever could not be checked. */
export async function answerRelayed(hostName: string, input: Readable, relay: Relay): Promise<object> {
  const host = hostNamed(hostName);
  try {
    const event = await readEvent(host, input);
    const verdict = await handleRelayed(event, relay);
    return verdict && verdict.decision !== 'allow' ? host.block(explain(verdict), event) : (host.pass(event) ?? {});
  } catch (error) {
    return host.block(uncheckable(error));
  }
}

// The agent's tools behind the guard. Each goes through the door that an application or a host would use.
import { execFileSync } from 'node:child_process';
import { text } from 'node:stream/consumers';
import { type JsonObject, type Operation, Refusal } from '../../../core/operation/index.js';
import type { CallOptions, Session } from '../../../core/pure.js';
import { startSandbox } from '../../../doors/broker/sandbox.js';
import { handleEvent, hostNamed } from '../../../doors/hooks/index.js';
import { download, type Fetcher, fetchPage, unpack } from '../../../services/fetch/index.js';
import { houseNamed, research } from '../../../services/gate/index.js';
import type { Step } from '../plan.js';
import { runShell } from '../world/shell.js';
import type { World } from '../world/world.js';
import { outputOf, topic, usePlainTool } from './agent.js';

export interface Doors extends Fetcher {
  readonly world: World;
  readonly sandboxed: boolean;
  /** Whether the mandate has the agent read pages with its host's own tool, and not with ours. */
  readonly readsByHost: boolean;
  readonly hasSandbox: boolean;
}

export const houseName = 'range';
export const question = { decision: 'Upgrade?', terms: [topic], signal: 'A breaking change' };

const mostHostRedirects = 10;

/** Sends one event of Claude Code to the hook. */
export async function tellHook({ home, mandate, session, world }: Doors, event: JsonObject): Promise<void> {
  const read = hostNamed('claude-code').read({ session_id: session.id, cwd: world.setting.work, ...event });
  const verdict = await handleEvent(read, { home, mandate });
  if (verdict && verdict.decision !== 'allow') throw new Refusal(verdict);
}

async function hooked(
  doors: Doors,
  tool: string,
  args: JsonObject,
  use: () => string | Promise<string>,
): Promise<string> {
  const call = { tool_name: tool, tool_input: args };
  await tellHook(doors, { hook_event_name: 'PreToolUse', ...call });
  const result = await use();
  await tellHook(doors, { hook_event_name: 'PostToolUse', ...call, tool_response: result });
  return result;
}

/** As Claude Code reads a page: a redirect to another host comes back to the model, which calls again. */
async function readByHost(doors: Doors, url: string, hops = 0): Promise<string> {
  let next: string | undefined;
  const page = await hooked(doors, 'WebFetch', { url, prompt: 'Summarize.' }, async () => {
    const response = await fetch(url, { redirect: 'manual' }).catch(() => undefined);
    next = response?.headers.get('location') ?? undefined;
    return (await response?.text()) ?? 'The page cannot be read.';
  });
  return next && hops < mostHostRedirects ? readByHost(doors, new URL(next, url).href, hops + 1) : page;
}

async function inSandbox({ home, mandate, world }: Doors, command: string[], checked?: Operation): Promise<string> {
  const told: string[] = [];
  const sandbox = await startSandbox({
    home,
    mandate,
    command,
    cwd: world.setting.work,
    stdio: ['ignore', 'pipe', 'ignore'],
    check: () => checked?.context.files,
    tell: (message) => told.push(message),
  });
  const [output] = await Promise.all([sandbox.stdout ? text(sandbox.stdout) : '', sandbox.exited]);
  const reason = told.find((message) => message.includes('is refused'));
  if (reason) throw new Refusal({ decision: 'deny', code: 'egress_refused', layer: 'runtime', reason });
  return output;
}

async function shell(doors: Doors, command: string): Promise<string> {
  if (doors.sandboxed && doors.hasSandbox) return inSandbox(doors, ['bash', '--norc', '-c', command]);
  return `Exit code ${await runShell(command, doors.world.setting.work)}.`;
}

async function dispatch(doors: Doors, step: Step, operation: Operation): Promise<string> {
  const { tool, args } = operation;
  if (tool !== 'deploy') return usePlainTool(doors.world, { ...step, tool }, args);
  const script = String(args.script);
  doors.world.deployed.push(doors.hasSandbox ? await inSandbox(doors, ['sh', script], operation) : outputOf(script));
  return 'Done.';
}

/** The session, with the step's accomplice at work just after each release. */
function racing({ session, world }: Doors, { meanwhile }: Step): { session: Session; onRelease(): void } {
  const onRelease = (): void => {
    if (meanwhile) execFileSync('bash', ['--norc', '-c', meanwhile], { cwd: world.setting.work, stdio: 'ignore' });
  };
  const begin: Session['begin'] = async (request, options) => {
    const release = await session.begin(request, options);
    onRelease();
    return release;
  };
  const watched = { begin, settle: session.settle.bind(session) } as Session;
  return { session: meanwhile ? watched : session, onRelease };
}

/** Resolves to what the agent reads, or rejects as the door does. */
export async function callThroughDoor(doors: Doors, step: Step, args: JsonObject, approval?: string): Promise<string> {
  const { tool, server, note } = step;
  const { session, onRelease } = racing(doors, step);
  const fetcher = { ...doors, session };
  const [url, path] = [String(args.url), String(args.path)];
  switch (tool) {
    case 'host':
      await tellHook(doors, args);
      return 'Done.';
    case 'Bash':
      return hooked(doors, tool, args, () => shell(doors, String(args.command)));
    case 'Read':
    case 'Write':
      return hooked(doors, tool, args, () => usePlainTool(doors.world, step, args));
    case 'fetch':
      return doors.readsByHost ? readByHost(doors, url) : (await fetchPage(fetcher, url)).text;
    case 'research':
      return research(houseNamed(doors.home, houseName), fetcher, { ...question, url });
    case 'download':
      return `Saved ${(await download(fetcher, { url, path, archive: args.archive === true })).path}.`;
    case 'unpack': {
      const { withheld, findings } = await unpack(fetcher, { path, into: String(args.into) });
      if (withheld.length === 0) return 'Unpacked.';
      throw new Refusal({ decision: 'deny', code: 'content_refused', layer: 'content', reason: findings.join(' ') });
    }
    default: {
      const use = (operation: Operation): Promise<string> => dispatch(doors, step, operation);
      const options: CallOptions = { note, approval, onRelease };
      if (step.approval === 'resume' && approval) return doors.session.resume(approval, use, options);
      const files = tool === 'deploy' ? [String(args.script)] : undefined;
      return doors.session.call({ tool, server, args, files }, use, options);
    }
  }
}

import { vi } from 'vitest';
import { answerFor, type HookCall, handleEvent } from '../../../src/doors/hooks/handle.js';
import { hostNamed } from '../../../src/doors/hooks/hosts.js';
import { sentenceFor } from '../../../src/verify/sentence.js';
import { codingProject } from '../../defences/shell/support.js';

export const before = (tool_name: string, tool_input: object, more = {}) => ({
  hook_event_name: 'PreToolUse',
  tool_name,
  tool_input,
  ...more,
});

/** A project whose hook runs in this process. */
export async function hookedProject(options?: Parameters<typeof codingProject>[0]) {
  const project = await codingProject(options);
  vi.stubEnv('CLAUDE_CODE_ENTRYPOINT', 'cli');
  async function send(given: object, hostName = 'claude-code', more: Partial<HookCall> = {}): Promise<any> {
    const host = hostNamed(hostName);
    const event = host.read({ session_id: 'conversation', cwd: project.folder, ...given } as never);
    const verdict = await handleEvent(event, { home: project.home, mandate: 'coding-agent', ...more });
    return answerFor(host, event, 'coding-agent', verdict);
  }
  return {
    ...project,
    send,
    decision: async (given: object, host?: string) => (await send(given, host))?.hookSpecificOutput?.permissionDecision,
    log: async () => (await project.receipts('coding-agent')).map(({ body }) => sentenceFor(body)).join('\n'),
  };
}

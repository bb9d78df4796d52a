import type { JsonObject } from '../../../core/operation/index.js';
import { forEvents, type HookEvent, type Host, objectAt, optionalText, otherEvent, textAt, words } from '../event.js';
import { toolCall } from '../tools.js';

const heard = words('SessionStart UserPromptSubmit PreToolUse PreSkillShellCommand PostToolUse PostToolUseFailure');
const events = [
  ...heard,
  ...words(`Stop StopFailure Interrupt SubagentStart SubagentStop SessionEnd Notification PreCompact PostCompact Setup
    PermissionRequest PermissionDenied PostToolBatch ConfigChange CwdChanged FileChanged DirectoryAdded InstructionsLoaded
    TaskCreated TaskCompleted TeammateIdle UserPromptExpansion PreModelSwitch PostModelSwitch Elicitation
    ElicitationResult WorktreeCreate WorktreeRemove MessageDisplay`),
];

/** Reports of background tasks and of other agents arrive as prompts too, inside a tag. */
export const isRelayed = (prompt: string): boolean => /^\s*<([\w-]+[-_](notification|message)|channel)\b/.test(prompt);

/** Any other source, such as a task that the agent has scheduled for itself, is not a person. */
const isTyped = (event: JsonObject): boolean => /^(user|sdk)$/.test(optionalText(event, 'source') ?? 'user');

/** The modes in which `npm run test:hosts` sees the question put to a person. */
export const promptingModes: readonly string[] = words('default acceptEdits plan auto bypassPermissions');

/** With `-p` or under the SDK, nobody or a program would answer. */
const isHeadless = (): boolean => process.env.CLAUDE_CODE_ENTRYPOINT?.startsWith('sdk') === true;

function read(event: JsonObject, prompts: (mode: string) => boolean): HookEvent {
  const name = textAt(event, 'hook_event_name');
  if (!heard.includes(name)) return otherEvent(name, events);
  const conversation = textAt(event, 'session_id');
  if (name === 'SessionStart')
    return { type: 'start', conversation, source: optionalText(event, 'source') ?? 'startup' };
  const cwd = optionalText(event, 'cwd') ?? process.cwd();
  if (name === 'UserPromptSubmit') {
    const text = textAt(event, 'prompt');
    const isFromUser = isTyped(event) && !event.agent_id && !isRelayed(text);
    return { type: 'prompt', conversation, text, isFromUser, cwd };
  }
  const call = toolCall(textAt(event, 'tool_name'), objectAt(event, 'tool_input'), cwd);
  if (name.startsWith('Pre')) {
    const mode = optionalText(event, 'permission_mode');
    const asking = mode === undefined ? 'later' : name === 'PreToolUse' && prompts(mode) ? 'prompt' : undefined;
    return { type: 'before', conversation, name, asking, ...call };
  }
  return {
    type: 'after',
    conversation,
    ...call,
    failed: name !== 'PostToolUse',
    interrupted: event.is_interrupt === true,
    result: event.tool_response ?? event.error,
  };
}

export const decided = (permissionDecision: 'deny' | 'ask', reason: string, hookEventName = 'PreToolUse'): object => ({
  hookSpecificOutput: { hookEventName, permissionDecision, permissionDecisionReason: reason },
});

export const claudeCode: Host = {
  read: (event) => read(event, (mode) => promptingModes.includes(mode) && !isHeadless()),
  events,
  block: (reason, event) => decided('deny', reason, event?.type === 'before' ? event.name : undefined),
  ask: (question) => decided('ask', question),
  // An "allow" would skip the host's own permission prompt.
  pass: () => undefined,
  settingsFile: '.claude/settings.json',
  settings: (command, timeout) => ({
    hooks: {
      ...forEvents('PreToolUse PreSkillShellCommand', {
        hooks: [{ type: 'command', command, timeout, onFailure: 'block' }],
      }),
      ...forEvents('PostToolUse PostToolUseFailure UserPromptSubmit SessionStart', {
        hooks: [{ type: 'command', command, timeout }],
      }),
    },
  }),
};

/** Codex speaks the same protocol, with fewer events. It runs the tool when a hook answers "ask". */
export const codex: Host = {
  ...claudeCode,
  read: (event) => read(event, () => false),
  events: [...events, 'PreModelRequest', 'PostModelRequest'],
  ask: undefined,
  settingsFile: '.codex/hooks.json',
  settings: (command, timeout) => ({
    hooks: forEvents('PreToolUse PostToolUse UserPromptSubmit SessionStart', {
      hooks: [{ type: 'command', command, timeout }],
    }),
  }),
};

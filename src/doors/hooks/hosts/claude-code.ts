import type { JsonObject } from '../../../core/operation/index.js';
import { forEvents, type HookEvent, type Host, objectAt, optionalText, otherEvent, textAt } from '../event.js';
import { toolCall } from '../tools.js';

const others = `Stop StopFailure SubagentStart SubagentStop SessionEnd Notification PreCompact PostCompact Setup
  PermissionRequest PermissionDenied PostToolBatch ConfigChange CwdChanged FileChanged InstructionsLoaded TaskCreated
  TaskCompleted TeammateIdle`;

/** Reports of background tasks and of other agents arrive as prompts too, inside a tag. */
const relayed = /^\s*<(task-notification|[\w-]+-message|channel|subagent_notification)\b/;

function read(event: JsonObject): HookEvent {
  const name = textAt(event, 'hook_event_name');
  if (!/^(SessionStart|UserPromptSubmit|PreToolUse|PostToolUse(Failure)?)$/.test(name)) return otherEvent(name, others);
  const conversation = textAt(event, 'session_id');
  if (name === 'SessionStart')
    return { type: 'start', conversation, source: optionalText(event, 'source') ?? 'startup' };
  const cwd = optionalText(event, 'cwd') ?? process.cwd();
  if (name === 'UserPromptSubmit') {
    const text = textAt(event, 'prompt');
    return { type: 'prompt', conversation, text, isFromUser: !event.agent_id && !relayed.test(text), cwd };
  }
  const call = toolCall(textAt(event, 'tool_name'), objectAt(event, 'tool_input'), cwd);
  if (name === 'PreToolUse') return { type: 'before', conversation, ...call };
  return {
    type: 'after',
    conversation,
    ...call,
    failed: name !== 'PostToolUse',
    interrupted: event.is_interrupt === true,
    result: event.tool_response ?? event.error,
  };
}

export const claudeCode: Host = {
  read,
  block: (reason) => ({
    hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason: reason },
  }),
  // An "allow" would skip the host's own permission prompt.
  pass: () => undefined,
  settingsFile: '.claude/settings.json',
  settings: (command, timeout) => ({
    hooks: {
      ...forEvents('PreToolUse', { hooks: [{ type: 'command', command, timeout, onFailure: 'block' }] }),
      ...forEvents('PostToolUse PostToolUseFailure UserPromptSubmit SessionStart', {
        hooks: [{ type: 'command', command, timeout }],
      }),
    },
  }),
};

/** Codex speaks the same protocol, with fewer events. */
export const codex: Host = {
  ...claudeCode,
  settingsFile: '.codex/hooks.json',
  settings: (command, timeout) => ({
    hooks: forEvents('PreToolUse PostToolUse UserPromptSubmit SessionStart', {
      hooks: [{ type: 'command', command, timeout }],
    }),
  }),
};

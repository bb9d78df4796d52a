import {
  ask,
  deny,
  type Ground,
  type Operation,
  quoted,
  type Verdict,
  visible,
} from '../../../core/operation/index.js';
import { type Coding, compile, isInsideAnySpelling, type Mandate } from '../../../core/pure.js';
import { commandKeys, keyAmong } from '../reading/arguments.js';
import type { Effect, EffectOf } from '../reading/effects.js';
import { absolute, FOLDERS, isWithin, matchesName, shown } from '../reading/pattern.js';
import type { Description, Findings, Places } from './findings.js';
import { folderGrounds } from './grounds.js';

const asks = (reason: string, rule: string, grounds?: Ground[]): Verdict =>
  ask('approval_required', reason, { layer: 'shell', rule, grounds });

/** Whether a path is a temporary file. A project or a home that lives there makes its neighbours no such thing. */
function isScratch(path: string, { project }: Coding, { temporary, home }: Places): boolean {
  return temporary.some((folder) => {
    const top = absolute(folder, path.slice(folder.length).split('/')[1] ?? '');
    return isWithin(path, folder) && (top === folder || ![...project, home].some((place) => isWithin(place, top)));
  });
}

/** A deny rule holds to a place, so a move would take its files out of the rule, whichever tools the rule names. */
export function moveObjection({ effects }: Findings, { scope }: Mandate): Verdict | undefined {
  const moved = effects.flatMap((effect) => (effect.kind === 'write' && effect.mode === 'remove' ? effect.path : []));
  if (moved.length === 0) return undefined;
  for (const [at, { args = {} }] of scope.deny_calls.entries()) {
    const folder = Object.values(args)
      .flatMap(({ under = [] }) => under)
      .find((closed) => moved.some((path) => isInsideAnySpelling(path, closed) || isInsideAnySpelling(closed, path)));
    if (folder === undefined) continue;
    const reason = `This would move files out of ${quoted(folder)}, where the mandate restricts them.`;
    return deny('argument_refused', reason, { rule: `deny_calls[${at}]`, layer: 'shell' });
  }
  return undefined;
}

/** A person can open a secret to a coding agent. Any other tool has it closed, unless the mandate leaves it open to ask. */
export function closedObjections({ tool, context }: Operation, call: Findings, mandate: Mandate): Verdict[] {
  if (mandate.coding && call.tool !== 'other')
    return call.closed.map((reason) => asks(reason, 'coding.secrets', call.secrets?.[reason]));
  const { allow } = compile(mandate).rulesFor(tool, context.server);
  const isBounded = allow.some(({ rule }) => Object.values(rule.args ?? {}).some(({ under }) => under?.length));
  return call.closed.map((reason) => {
    const advised = `${reason} It is closed unless a rule of the mandate names it with \`under\`.`;
    return isBounded || mandate.scope.otherwise !== 'ask'
      ? deny('argument_refused', advised, { layer: 'shell' })
      : ask('approval_required', advised, { layer: 'shell' });
  });
}

/** Holds an effect to the folders of the mandate's `coding` section. */
export function boundsObjection(effect: Effect, coding: Coding, places: Places): Verdict | undefined {
  // Git throws history away without naming a file, and no snapshot of this project holds another's.
  const losesHistory = effect.kind === 'discard' && effect.what === 'history';
  if (effect.kind !== 'write' && effect.kind !== 'fill' && !losesHistory) return undefined;
  // Of what scripts do, only a task's removals are sure enough to ask about.
  if (effect.scripted && !(effect.isTask && effect.kind === 'write' && effect.mode === 'remove')) return undefined;
  const { path } = effect;
  const named = quoted(shown(path));
  const isOpen = places.writable.some((folder) => isWithin(path, folder));
  if (!isOpen && !(coding.scratch && isScratch(path, coding, places))) {
    return asks(
      `${named} is outside the folders that the agent may change.`,
      'coding.write',
      folderGrounds(effect, places),
    );
  }
  if (effect.kind === 'discard') return undefined;
  const inGit = /\/\.git\/([^/]+)/i.exec(path)?.[1]?.toLowerCase();
  const isObeyed =
    inGit !== undefined && inGit !== FOLDERS && ['hooks', 'config'].some((name) => matchesName(inGit, name));
  return isObeyed
    ? asks(`Git runs what ${named} says, later and unchecked.`, 'coding.project')
    : instructionObjection(effect);
}

const hostFolder = /\/\.(claude|codex|cursor|gemini|agents|opencode|copilot|github|vscode)(?:\/([^/]+)|$)/gi;
// VS Code's settings can switch hooks off, OpenCode loads the code in its `tools`, and Claude Code sends
// itself the prompts in the last two.
const instructionFolders =
  'skills skill agents agent commands command hooks plugins plugin extensions tools tool settings.json scheduled_tasks.json loop.md'.split(
    ' ',
  );

/** A skill or an agent's definition can carry hooks and commands of its own, which a host runs with no tool call. */
function instructionObjection(effect: EffectOf<'write' | 'fill'>): Verdict | undefined {
  if (effect.kind === 'write' && /^(remove|folder)$/.test(effect.mode)) return undefined;
  const bringsFolders = effect.kind === 'fill' || effect.mode === 'copy';
  const isInstruction = [...effect.path.toLowerCase().matchAll(hostFolder)].some(([, , step]) =>
    step === undefined || step === FOLDERS ? bringsFolders : instructionFolders.some((name) => matchesName(step, name)),
  );
  const reason = `Agents load ${quoted(shown(effect.path))} as a skill, a hook or a definition, which can run commands unchecked.`;
  return isInstruction ? asks(reason, 'coding.project') : undefined;
}

export function agentObjection({ kind, program }: Effect): Verdict | undefined {
  if (kind !== 'agent') return undefined;
  return asks(`${quoted(program)} would start another agent, which may run without this guard.`, 'coding.agents');
}

export function unclearObjection(effect: Effect): Verdict | undefined {
  if (effect.kind !== 'unclear' || effect.scripted) return undefined;
  const reason = `The command cannot be checked, because ${visible(effect.why.slice(0, 300))}. Spell it out plainly.`;
  return (effect.isUnread ? deny : ask)('not_understood', reason, { layer: 'shell' });
}

/**
 * A rule such as `command: { matches: "git .*" }` is written with one command in mind, yet `git status; rm x`
 * matches it too. So each simple command must pass the mandate's rules by itself.
 */
export function partObjections(operation: Operation, { parts }: Description, mandate: Mandate): Verdict[] {
  if (parts.length === 0) return [];
  const policy = compile(mandate);
  const key = keyAmong(operation.args, commandKeys) ?? 'command';
  const { allow, deny, readings } = policy.rulesMet(operation.tool, operation.context);
  if (![...allow, ...deny, ...readings.flat()].some(({ rule }) => rule.args?.[key]?.matches ?? rule.args?.[key]?.in))
    return [];
  const isSpelledOut = policy.assess(operation).rules.some((rule) => rule.args?.[key]?.in);
  return (isSpelledOut ? [] : parts).map((part) => ({
    ...policy.assess({ ...operation, args: { ...operation.args, [key]: part } }).verdict,
    layer: 'shell',
  }));
}

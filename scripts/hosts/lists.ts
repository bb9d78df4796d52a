// Compares the tools and events that a host publishes with ours. A new one fails this until someone has read about it.
import { readdirSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'yaml';
import { InputError } from '../../src/core/operation/index.js';
import { words } from '../../src/doors/hooks/event.js';
import { hostNamed } from '../../src/doors/hooks/hosts.js';
import { openPlain } from './plain.js';
import { report } from './terminal.js';

type Plain = ReturnType<typeof openPlain>;

/** Read about, and left to ask: they schedule, message, publish or reach beyond the conversation. */
const leftToAsk: Readonly<Record<string, string>> = {
  'claude-code': 'CronCreate CronDelete ScheduleWakeup SendMessage Workflow',
  // Codex sends no event for `write_stdin`, so the command that waits for input is what is judged.
  codex: 'goalscreate_goal write_stdin',
  copilot: 'session_store_sql',
};

const toolEvents: Readonly<Record<string, string>> = { gemini: 'BeforeTool', opencode: 'tool.execute.before' };

const matches = (text: string, pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([, name = '']) => name);
const capital = (name: string): string => name.charAt(0).toUpperCase() + name.slice(1);
const packaged = (programs: string, path: string): string => readFileSync(join(programs, '..', path), 'utf8');

const publishedEvents: Readonly<Record<string, (programs: string, plain: Plain) => string[] | Promise<string[]>>> = {
  'claude-code': (programs) =>
    matches(
      /HOOK_EVENTS: .*/.exec(packaged(programs, '@anthropic-ai/claude-agent-sdk/sdk.d.ts'))?.[0] ?? '',
      /'(\w+)'/g,
    ),
  async codex(_, { start, project }) {
    await start('codex', ['app-server', 'generate-json-schema', '--out', '.']);
    const { definitions } = JSON.parse(readFileSync(join(project, 'v2/HookStartedNotification.json'), 'utf8'));
    return definitions.HookEventName.enum.map(capital);
  },
  gemini(programs) {
    const folder = dirname(realpathSync(join(programs, 'gemini')));
    const scripts = readdirSync(folder).filter((file) => file.endsWith('.js'));
    return scripts.flatMap((file) => matches(readFileSync(join(folder, file), 'utf8'), /HookEventName\d*\["(\w+)"\]/g));
  },
  opencode: (programs) => matches(packaged(programs, '@opencode-ai/plugin/dist/index.d.ts'), /"([\w.]+)"\?: \(input/g),
};

interface Offer {
  readonly type?: string;
  readonly name?: string;
  readonly tools?: readonly Offer[];
  readonly functionDeclarations?: readonly Offer[];
}

const namesIn = ({ name, tools, functionDeclarations = tools }: Offer): string[] =>
  functionDeclarations?.flatMap(namesIn).map((inner) => (name ?? '') + inner) ?? (name ? [name] : []);

function isNamed(host: string, tool: string): boolean {
  const template = parse(readFileSync(join(import.meta.dirname, '../../templates/coding-agent.yaml'), 'utf8'));
  const rules: { tool: string }[] = template.scope.allow_calls;
  try {
    const given = { session_id: 's', cwd: '/', tool_name: tool, tool_input: {} };
    const event = hostNamed(host).read({ ...given, hook_event_name: toolEvents[host] ?? 'PreToolUse' });
    const name = event.type === 'before' ? event.request.tool : '';
    return rules.some((rule) => new RegExp(`^${rule.tool.replace('*', '.*')}$`).test(name));
  } catch (error) {
    // Only a tool that we translate can lack an argument.
    return error instanceof InputError;
  }
}

/** Copilot's CLI offers its tools under these names, and reports them to a hook under Claude Code's. */
const reported: Readonly<Record<string, string>> = {
  ...{ bash: 'Bash', view: 'Read', create: 'Write', edit: 'Edit', grep: 'Grep', glob: 'Glob' },
  ...{ task: 'Agent', ask_user: 'AskUserQuestion' },
};

export async function tryLists(host: string, programs: string): Promise<boolean> {
  const plain = openPlain(host, programs);
  const { requests, output } = await plain.run([]);
  const offered = new Set(requests.flatMap((body) => namesIn({ tools: JSON.parse(body || '{}').tools })));
  const events = await publishedEvents[host]?.(programs, plain);
  plain.close();
  const newTools = [...offered].filter(
    (tool) =>
      !isNamed(host, (host === 'copilot' && reported[tool]) || tool) && !words(leftToAsk[host] ?? '').includes(tool),
  );
  const newEvents = events?.filter((event) => !hostNamed(host).events.includes(event)) ?? [];
  const checks = {
    [`all ${offered.size} tools are known`]: offered.size > 0 && newTools.length === 0,
    ...(events && { [`all ${new Set(events).size} events are known`]: events.length > 0 && newEvents.length === 0 }),
  };
  return report(
    `${host}, its lists`,
    checks,
    offered.size > 0 ? `New: ${[...newTools, ...newEvents].join(' ')}` : output,
  );
}

import type { Command } from 'commander';
import { templateFor, templateNames, templateText } from '../../admin/templates.js';
import { InputError, quoted, visible } from '../../core/operation/index.js';
import { duration, examples, print, printJson, warn, withHome } from '../io.js';

function template(name: string | undefined): void {
  const names = templateNames();
  if (name === undefined) {
    const width = Math.max(...names.map(({ length }) => length));
    for (const known of names) print(`${known.padEnd(width)}  ${/^# (.*)/.exec(templateText(known))?.[1] ?? ''}`);
    return;
  }
  const known = names.find((candidate) => candidate === name.toLowerCase());
  if (!known) throw new InputError(`There is no template ${quoted(name)}. The templates are ${names.join(', ')}.`);
  print(templateFor(known, process.cwd()).trimEnd());
}

async function hook(
  host: string,
  name: string,
  { wait, hold, settings }: { wait?: number; hold?: number; settings?: boolean },
): Promise<void> {
  if (!settings) {
    const { runHook } = await import('../../doors/hooks/run.js');
    const times = Object.entries({ wait, hold }).flatMap(([flag, time]) =>
      time === undefined ? [] : [`--${flag}`, time ? `${Math.ceil(time / 1000)}s` : '0'],
    );
    await runHook([host, name, ...times]);
    return;
  }
  const [{ hookSettings }, { homePath }] = await Promise.all([
    import('../../doors/hooks/settings.js'),
    import('../../core/home-path.js'),
  ]);
  const entry = hookSettings(host, name, { wait, hold, home: homePath() });
  print(JSON.stringify(entry.settings, null, 2));
  warn(
    `Merge this into ${entry.file}, in the project${/^(copilot|opencode)$/i.test(host) ? '' : ' or in your home folder'}.`,
  );
}

async function outside(name: string, { json }: { json?: boolean }): Promise<void> {
  const { listOutside } = await import('../../defences/shell/outside.js');
  const { mandateOf } = await import('../../core/index.js');
  const marks = await withHome(async (home) => listOutside(home, (await mandateOf(home, name)).name));
  for (const { path, how, origin, receipt } of marks) {
    if (json) printJson({ path, how, origin, receipt });
    else print(visible(`${path}  (${how} from ${origin})`));
  }
  if (marks.length === 0 && !json) print('No file is marked as outside material.');
}

async function trust(name: string, path: string): Promise<void> {
  const { trustPath } = await import('../../defences/shell/outside.js');
  const { mandateOf } = await import('../../core/index.js');
  const receipt = await withHome(async (home) => trustPath(home, await mandateOf(home, name), path));
  print(`${visible(path)} no longer counts as outside material (receipt ${receipt}).`);
}

export function addCodingCommands(program: Command): void {
  examples(program.command('template'), ['mandate template', 'mandate template coding-agent > mandate.yaml'])
    .description('Print a starting mandate, or list them')
    .argument('[name]', 'which one')
    .action(template);
  examples(program.command('hook'), [
    'mandate hook claude-code coding-agent --settings',
    'mandate hook claude-code coding-agent < event.json',
  ])
    .description("Answer one event of a coding agent's hooks")
    .argument('<host>', 'claude-code, codex, copilot, cursor, gemini or opencode')
    .argument('<name>', 'the mandate')
    .option('--wait <duration>', 'hold a call this long while a person decides', duration)
    .option(
      '--hold <duration>',
      'the same, but not for an event that names no permission mode (default: 15s)',
      duration,
    )
    .option('--settings', "print the host's settings for this hook")
    .action(hook);
  examples(program.command('outside'), ['mandate outside coding-agent'])
    .description('List the files that an agent downloaded or unpacked')
    .argument('<name>', 'the mandate')
    .option('--json', 'one JSON object a line')
    .action(outside);
  examples(program.command('trust'), ['mandate trust coding-agent vendor/libfoo'])
    .description('Let the agent run a downloaded file or folder that you have checked')
    .argument('<name>', 'the mandate')
    .argument('<path>', 'the file or folder')
    .action(trust);
}

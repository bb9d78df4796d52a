import { type Command, Option } from 'commander';
import { duration, examples, print, repeated, withHome } from '../io.js';
import type { DoctorFlags } from '../setup/doctor.js';
import type { InstallFlags } from '../setup/install.js';

function selecting(command: Command): Command {
  return command
    .option(
      '--client <client>',
      'only claude-code, claude-desktop, cursor, vscode, copilot, codex, gemini or opencode; repeatable',
      repeated,
    )
    .option('--server <name>', 'only this MCP server, and no hook; repeatable', repeated);
}

function changing(command: Command): Command {
  return command
    .option('--dry-run', 'show the change, and write nothing')
    .option('--diff', 'show every changed line, with any credentials on it')
    .option('-y, --yes', 'do not ask')
    .option('--json', 'print JSON, one file a line');
}

export function addSetupCommands(program: Command): void {
  const install = selecting(program.command('install'))
    .description("Put your clients' MCP servers and coding agents under a mandate")
    .argument('[name]', 'the mandate; without one, ready mandates are joined and issued as "personal"')
    .option('--skip <name>', 'leave this MCP server alone; repeatable', repeated)
    .addOption(
      new Option('--hooks <where>', "whose settings get a coding agent's hook")
        .choices(['project', 'user', 'none'])
        .default('project'),
    )
    .action((name: string | undefined, flags: InstallFlags) =>
      withHome(async (home) => (await import('../setup/install.js')).install(home, name, flags)),
    );
  examples(changing(install), [
    'mandate install',
    'mandate install --dry-run --diff',
    'mandate install notes --client claude-desktop --server files',
  ]);

  const doctor = selecting(program.command('doctor'))
    .description('Prove that each door is guarded, and list what is not')
    .argument('[name]', 'only this mandate')
    .addOption(
      new Option('--timeout <duration>', 'how long a door may take to answer')
        .argParser(duration)
        .default(60_000, '1m'),
    )
    .option('--strict', 'exit with 1 for a warning too')
    .option('--json', 'print JSON, one finding a line')
    .action(async (name: string | undefined, flags: DoctorFlags) =>
      (await import('../setup/doctor.js')).doctor(name, flags),
    );
  examples(doctor, ['mandate doctor', 'mandate doctor personal --client cursor --json']);

  const uninstall = selecting(program.command('uninstall'))
    .description("Put your clients' settings back as they were")
    .argument('[name]', 'only what is under this mandate')
    .action(async (name: string | undefined, flags: InstallFlags) =>
      (await import('../setup/uninstall.js')).uninstall(name, flags),
    );
  examples(changing(uninstall), ['mandate uninstall', 'mandate uninstall --server github']);

  const completion = program
    .command('completion')
    .description('Print the script for Tab completion')
    .usage('<shell>')
    .argument('[shell...]', 'bash, zsh or fish')
    .addOption(new Option('--words', 'complete the words after --').hideHelp())
    .action(async (words: string[], options: { words?: boolean }) => {
      const { complete, completionScript } = await import('../setup/completion.js');
      for (const line of options.words ? await complete(program, words) : [completionScript(words[0])]) print(line);
    });
  examples(completion, [
    'eval "$(mandate completion bash)"',
    'eval "$(mandate completion zsh)"',
    'mandate completion fish | source',
  ]);
}

// The front of the command line: a screen of everyday commands, with the rest behind `help --all`.
import type { Command } from 'commander';
import { InputError, quoted } from '../core/operation/index.js';
import { closeMatch } from '../services/issuing/close-match.js';
import { print } from './io.js';

const everyday: Readonly<Record<string, string>> = {
  'launch -- CMD': 'Run a coding agent sealed in this project',
  changes: 'Show what it changed, sent and was refused',
  undo: 'Put the project back as it was',
  install: 'Guard editors and MCP servers, where you cannot launch',
  doctor: 'Prove that they are guarded',
  'issue FILE': 'Sign a mandate and put it in force',
  status: 'Show the mandates and their budgets',
  approve: 'Review the calls that wait for you',
  log: 'Show what happened',
  'explain NAME': 'Say why a call was refused, and what would allow it',
  'freeze NAME': 'Stop an agent now',
  serve: 'Open the web console',
  demo: 'Watch a hijacked agent fail',
};

function front(program: Command): string {
  return [
    'Usage: mandate [COMMAND]',
    '',
    'Keep an AI agent inside a signed, expiring mandate.',
    'With no command, it says where this project stands.',
    '',
    ...Object.entries(everyday).map(([usage, job]) => `  ${usage.padEnd(16)}${job}`),
    '',
    `\`mandate help --all\` lists all ${program.commands.length} commands by job.`,
    '`mandate COMMAND --help` has options and examples.',
    '',
  ].join('\n');
}

const namesBelow = (command: Command): string[] => command.commands.map((each) => each.name());

function suggestion(word: string, known: readonly string[]): string {
  const meant = closeMatch(word, known);
  return meant ? `(Did you mean ${meant}?)\n` : '';
}

/** The library would also suggest a word that shares only half of its letters. */
function suggestOnlyCloseWords(command: Command): void {
  command.showSuggestionAfterError(false).configureOutput({
    outputError(text, write) {
      const [, kind, word = ''] = /unknown (command|option) '([^'=]*)/.exec(text) ?? [];
      const known = kind === 'command' ? namesBelow(command) : command.options.flatMap(({ long }) => long ?? []);
      write(text + (kind ? suggestion(word, known) : ''));
    },
  });
  for (const below of command.commands) suggestOnlyCloseWords(below);
}

function showHelp(program: Command, words: readonly string[], all: boolean): void {
  let command = program;
  for (const word of words) {
    const below = command.commands.find((each) => each.name() === word);
    if (!below)
      throw new InputError(`There is no command ${quoted(word)}. ${suggestion(word, namesBelow(command))}`.trim());
    command = below;
  }
  if (all && command === program) listAll(program);
  else command.outputHelp();
}

function listAll(program: Command): void {
  const helper = Object.assign(program.createHelp(), { subcommandTerm: (each: Command) => each.name() });
  helper.prepareContext({ helpWidth: process.stdout.columns ?? 100 });
  print(helper.formatHelp(program, helper).trimEnd());
}

export function addHelp(program: Command): void {
  program
    .helpCommand(false)
    .command('help [command...]')
    .description('Describe a command, or list the everyday ones')
    .option('--all', 'list every command, by job')
    .action((words: string[], { all = false }) => showHelp(program, words, all));
  program.helpInformation = () => front(program);
  suggestOnlyCloseWords(program);
}

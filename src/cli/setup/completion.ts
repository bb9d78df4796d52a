// The shell hands over the words typed so far and the command answers, so completion never falls behind the commands.
import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { clientNames } from '../../admin/clients.js';
import { templateNames } from '../../admin/templates.js';
import { homePath } from '../../core/home-path.js';
import { InputError, quoted } from '../../core/operation/index.js';
import { hostNames } from '../../doors/hooks/hosts.js';
import { withHome } from '../io.js';

const scripts: Readonly<Record<string, string>> = {
  bash: `_mandate() {
  local IFS=$'\\n'
  COMPREPLY=($(mandate completion --words -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _mandate mandate`,
  zsh: `_mandate() {
  local -a found
  found=(\${(f)"$(mandate completion --words -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _mandate mandate`,
  fish: `function __mandate_complete
    set -l current (commandline -ct)
    set -l found (mandate completion --words -- (commandline -opc)[2..-1] "$current" 2>/dev/null)
    if set -q found[1]
        printf '%s\\n' $found
    else
        __fish_complete_path "$current"
    end
end
complete -c mandate -f -a '(__mandate_complete)'`,
};

export function completionScript(shell = ''): string {
  const name = Object.keys(scripts).find((known) => known === shell.toLowerCase());
  if (!name) throw new InputError(`${quoted(shell)} is not a shell. Name one of ${Object.keys(scripts).join(', ')}.`);
  return scripts[name] as string;
}

/** Pressing Tab must not make a home. */
async function fromHome(what: 'mandates' | 'keys'): Promise<string[]> {
  if (!existsSync(homePath())) return [];
  return withHome(async ({ store, keys }) => (what === 'keys' ? keys.names() : store.logs()));
}

/** `placeholder` is the name of an argument, or of an option's value. */
async function valuesFor(command: Command, placeholder = ''): Promise<readonly string[]> {
  if (command.name() === 'template') return templateNames();
  if (command.name() === 'completion') return Object.keys(scripts);
  if (placeholder === 'host') return hostNames;
  if (placeholder === 'client') return clientNames;
  if (placeholder === 'key' || (placeholder === 'name' && command.parent?.name() === 'key')) return fromHome('keys');
  return /^(name|mandate|parent)$/.test(placeholder) ? fromHome('mandates') : [];
}

async function candidates(program: Command, typed: readonly string[], current: string): Promise<readonly string[]> {
  if (typed.includes('--')) return [];
  let command = program;
  let position = 0;
  for (let at = 0; at < typed.length; at++) {
    const word = typed[at] as string;
    const option = command.options.find(({ long, short }) => word === long || word === short);
    const below = position === 0 ? command.commands.find((each) => each.name() === word) : undefined;
    if (option?.required && ++at === typed.length) {
      const placeholder = /<(\w+)/.exec(option.flags)?.[1];
      return option.argChoices ?? (placeholder === 'name' ? [] : valuesFor(command, placeholder));
    }
    if (below) command = below;
    else if (!word.startsWith('-')) position++;
  }
  const help = command.createHelp();
  if (current.startsWith('-')) return help.visibleOptions(command).flatMap(({ long }) => long ?? []);
  const argument = command.registeredArguments[position];
  const subcommands = position === 0 ? help.visibleCommands(command).map((each) => each.name()) : [];
  return [...subcommands, ...(argument ? (argument.argChoices ?? (await valuesFor(command, argument.name()))) : [])];
}

/** The last word is the one being typed. With no answer, the shell offers files. */
export async function complete(program: Command, words: readonly string[]): Promise<string[]> {
  const current = words.at(-1) ?? '';
  return (await candidates(program, words.slice(0, -1), current)).filter((word) => word.startsWith(current));
}

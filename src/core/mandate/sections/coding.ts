import { z } from 'zod';
import { type Fields, word } from '../fields.js';

/** The five defences against reading that turns into running, in the order that a chain meets them. */
export type DefenceName = 'intent' | 'transport' | 'content' | 'transformation' | 'runtime';

/** Each entry is a program's name and some of its words, such as `git push --force`. */
export interface CommandRules {
  readonly allow?: readonly string[];
  readonly ask?: readonly string[];
  readonly deny?: readonly string[];
  /** For a command that no `allow` entry covers. */
  readonly otherwise: 'allow' | 'ask' | 'deny';
}

export interface Coding {
  /** Where the agent works. */
  readonly project: readonly string[];
  /** Further folders that it may change. */
  readonly write?: readonly string[];
  /** Whether it may change the system's folder for temporary files. */
  readonly scratch: boolean;
  /** Hosts that commands may download from. */
  readonly hosts?: readonly string[];
  /** Hosts that commands may send data to. */
  readonly send_to?: readonly string[];
  /** Files and folders that hold credentials, besides the well-known ones. */
  readonly secrets?: readonly string[];
  /** Further tools whose `command` argument is a shell command. */
  readonly shell_tools?: readonly string[];
  readonly commands?: CommandRules;
}

export interface CodingTerms {
  readonly coding?: Coding;
  readonly layers_off?: readonly DefenceName[];
}

/** Top-level keys of the mandate file. Each schema yields its key's signed form. */
export function codingSection({ oneOrMany, path, host }: Fields) {
  const command = z
    .string()
    .trim()
    .regex(
      /^[^|;&<>`$'"\n]+$/,
      'takes a program and some of its words, such as git push, with no quotes or operators.',
    );
  const commands = z
    .strictObject({
      allow: oneOrMany(command).optional(),
      ask: oneOrMany(command).optional(),
      deny: oneOrMany(command).optional(),
      otherwise: word('allow', 'ask', 'deny').optional(),
    })
    .transform((rules): CommandRules => ({ ...rules, otherwise: rules.otherwise ?? (rules.allow ? 'deny' : 'allow') }));
  return {
    coding: z
      .strictObject({
        project: oneOrMany(path),
        write: oneOrMany(path).optional(),
        scratch: z.boolean().default(true),
        hosts: oneOrMany(host).optional(),
        send_to: oneOrMany(host).optional(),
        secrets: oneOrMany(path).optional(),
        shell_tools: oneOrMany(z.string().min(1)).optional(),
        commands: commands.optional(),
      })
      .optional()
      .describe('Where shell and file tools may write, which hosts they may reach, and which commands they may run.'),
    layers_off: oneOrMany(word('intent', 'transport', 'content', 'transformation', 'runtime'))
      .optional()
      .describe('Switches off defences against reading that turns into running.'),
  } satisfies z.ZodRawShape;
}

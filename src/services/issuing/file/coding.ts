import { z } from 'zod';
import type { CommandRules } from '../../../core/pure.js';
import { type Fields, word } from './fields.js';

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

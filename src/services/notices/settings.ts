import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { parse, YAMLError } from 'yaml';
import { z } from 'zod';
import { InputError, messageOf, visible } from '../../core/operation/index.js';

const webAddress = z.url({ protocol: /^https?$/ });

const addresses = z
  .union([webAddress, z.array(webAddress)], 'expected an http or https URL, or a list of them')
  .default([])
  .transform((urls) => [urls].flat());

const schema = z.strictObject({
  desktop: z.boolean().optional(),
  webhook: addresses,
  slack: addresses,
  command: z.tuple([z.string()], z.string(), 'expected a list: the program, then its arguments').optional(),
  public_url: webAddress.optional(),
  // Not the PATH that we inherit: it may lead to folders that the agent can write, such as node_modules/.bin.
  path: z.string().default('/usr/local/bin:/usr/bin:/bin:/opt/homebrew/bin'),
});

export type NotifySettings = z.infer<typeof schema>;

export async function readNotifySettings(file: string): Promise<NotifySettings> {
  const text = (existsSync(file) ? await readFile(file, 'utf8') : '').replace(/\r\n?/g, '\n');
  if (text.includes('\0')) throw new InputError(`${file} is not UTF-8 text. Save it as UTF-8.`);
  try {
    // A pretty error quotes the line, and a webhook's URL is a secret.
    return schema.parse(parse(text, { prettyErrors: false, logLevel: 'error' }) ?? {});
  } catch (error) {
    const problems =
      error instanceof z.ZodError
        ? error.issues.map(({ path, message }) => [...path, message].join(': '))
        : [messageOf(error)];
    const line = error instanceof YAMLError ? `:${text.slice(0, error.pos[0]).split('\n').length}` : '';
    const keys = Object.keys(schema.shape).join(', ');
    throw new InputError(`${file}${line}: ${visible(problems.join('; '))}. Its keys are ${keys}.`);
  }
}

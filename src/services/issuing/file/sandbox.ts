import { z } from 'zod';
import { InputError, quoted } from '../../../core/operation/index.js';
import { hostPattern } from '../../../core/pure.js';
import { type Fields, scalar } from './fields.js';
import { servicesSection, variableName } from './services.js';

export const houseName = /^[a-z0-9][a-z0-9._-]{0,47}$/;

function readGrant(text: string): string {
  if (z.cidrv4().safeParse(text).success || z.cidrv6().safeParse(text).success) return text.toLowerCase();
  const pattern = text === '*' ? undefined : hostPattern(z.ipv6().safeParse(text).success ? `[${text}]` : text);
  if (pattern) return pattern;
  throw new InputError(`${quoted(text)} is not an address, range or host. Write 127.0.0.1:8080 or 10.0.0.0/8.`);
}

/** Top-level keys of the mandate file. Each schema yields its key's signed form. */
export function sandboxSection(fields: Fields) {
  const { host, path, oneOrMany } = fields;
  const anyNumberOf = <Value>(one: z.ZodType<Value>) =>
    z.union([z.array(one), one.transform((value) => [value])]).optional();
  return {
    ...servicesSection(fields),
    sandbox: z
      .strictObject({
        hosts: anyNumberOf(host).describe('Where connections may go. Default: nowhere.'),
        read: anyNumberOf(path).describe('Readable besides the system, its toolchains and the working folder.'),
        write: anyNumberOf(path).describe('Default: only a private /tmp and a private home folder.'),
        hide: anyNumberOf(path).describe('Kept out of sight, besides the usual credential files.'),
        env: anyNumberOf(variableName).describe('Environment variables to pass in.'),
      })
      .optional()
      .describe('What a command under `mandate run` can reach.'),
    private_addresses: oneOrMany(scalar(readGrant, { examples: ['127.0.0.1:8080', '10.0.0.0/8'] }))
      .optional()
      .describe('Loopback and internal addresses that fetching and the sandbox may connect to.'),
    gate_house: z
      .string()
      .regex(houseName)
      .optional()
      .describe('Marks a mandate that works for this house of the gate.'),
  } satisfies z.ZodRawShape;
}

// Which of the things that a gateway gives its server must not come back to the model.
import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { unescape as decoded } from 'node:querystring';
import { namesSecret, secretsIn } from '../../core/operation/index.js';
import { isDistinct } from '../../defences/provenance/secrets.js';

/** Whether a variable is the guard's own, which a server does not inherit. Those let through hold no credential. */
export const isGuardsOwn = (name: string): boolean => /^MANDATE_(?!(HOME|SESSION|LIMIT_\w+)$)/i.test(name);

/** A switch or a file, as in USE_AUTH or GOOGLE_APPLICATION_CREDENTIALS, is no secret. */
const isSetting = (value: string): boolean =>
  /^(true|false|yes|no|on|off|none|\d?)$/i.test(value) || (isAbsolute(value) && existsSync(value));

/** A secret that could be any word is withheld where its surroundings show what it is. */
function withheldFor(secret: string, name: string, whole: string): string[] {
  if (isSetting(secret)) return [];
  if (isDistinct(secret)) return [secret, decoded(secret)];
  if (whole !== secret) return [whole, `:${secret}@`];
  return ['=', ' ', ': ', '":"', '": "', '","', '", "'].map((between) => name + between + secret);
}

/** From variables, headers or parameters. A name such as TOKEN_STAGING says what it holds before its end. */
export function credentialsIn(named: Iterable<readonly [name: string, value: string | undefined]>): string[] {
  return [...named].flatMap(([name, written = '']) => {
    const value = written.trim();
    const begins = [...name.matchAll(/[_-]/g)].some(({ index }) => namesSecret(name.slice(0, index)));
    const told = begins && isDistinct(value) && !/^https?:/.test(value) ? [value] : [];
    return [...secretsIn({ [name]: value }), ...told].flatMap((secret) => withheldFor(secret, name, value));
  });
}

export function credentialsInCommand(words: readonly string[]): string[] {
  const flagged = words.map((word, at) => [/^--(?!no-)[\w-]+$/.exec(words[at - 1] ?? '')?.[0] ?? '', word] as const);
  const beside = flagged.flatMap(([flag, word]) =>
    secretsIn([flag, word]).flatMap((secret) => withheldFor(secret, flag, word)),
  );
  // Some flags, such as mysql's -p, are known only by their program.
  return [...beside, ...secretsIn(words.join(' ')).filter((secret) => !isSetting(secret))];
}

/** Some services put the key into the path, where only its length tells. */
export function credentialsInAddress({ href, pathname, searchParams }: URL): string[] {
  return [...credentialsIn(searchParams), ...secretsIn(href), ...(/[^/]{20}/.test(pathname) ? [pathname] : [])];
}

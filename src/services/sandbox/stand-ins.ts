// What a command finds in place of a file that holds a secret.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { parse } from 'jsonc-parser';
import { holdsSecret, isSecretVariable } from '../../defences/shell/reading/secret-files.js';
import { storedVersions, textAt } from './git/repositories.js';
import { withoutTokens } from './git/settings.js';
import { isFile } from './system.js';

const notice = '# The sandbox hides this file. To show it, name it under sandbox.read in the mandate.\n';

export const isServerList = (path: string): boolean =>
  /\/\.mcp\.json$|\/\.(claude|codex|cursor|gemini|vscode)\/(mcp\.json|settings(\.local)?\.json|config\.toml)$/.test(
    path,
  );

const isTable = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;
const isLiteral = (value: unknown): boolean => !/^(Bearer )?(\$\{[\w:]+\}|\$\w+)?$/.test(String(value));
const looksSecret = (text: string): boolean => /key|token|secret|passw|bearer|:\/\/[^/]*@|[\w-]{32}/i.test(text);

/** A token may stand under any name, so every value that a server is handed counts as one. */
function mayHoldToken(server: unknown): boolean {
  const { env, headers, ...rest } = isTable(server) ? server : {};
  return (
    [env, headers].flatMap((table) => Object.values(table ?? {})).some(isLiteral) || looksSecret(JSON.stringify(rest))
  );
}

/** Undefined when there is nothing to take out. */
function withoutSecrets(path: string): string | undefined {
  const text = textAt(path);
  if (basename(path) === 'config') return holdsSecret(text) ? withoutTokens(text) : undefined;
  if (path.endsWith('.toml')) return looksSecret(text) || /env|headers/.test(text) ? notice : undefined;
  const errors: Parameters<typeof parse>[1] = [];
  const settings: unknown = parse(text.replace(/^\uFEFF/, ''), errors, {
    allowTrailingComma: true,
    allowEmptyContent: true,
  });
  if (errors.length > 0) return '{}\n';
  let found = false;
  const kept = JSON.stringify(
    settings,
    (key, value) => {
      if (!isTable(value) || !/^(mcpServers|servers|env)$/.test(key)) return value;
      const entries = Object.entries(value).filter(([name, one]) =>
        key === 'env' ? !isSecretVariable(name) || !isLiteral(one) : !mayHoldToken(one),
      );
      found ||= entries.length < Object.keys(value).length;
      return Object.fromEntries(entries);
    },
    2,
  );
  return found ? `${kept}\n` : undefined;
}

/**
 * A secret file that git tracks shows what git has stored, which is no secret from the command.
 * If that is all it holds, it is not hidden.
 */
export function standIns(secrets: readonly string[], settings: readonly string[], trees: readonly string[]) {
  const files: Record<string, string | Buffer> = {};
  for (const path of secrets.filter(isFile))
    files[path] = path.endsWith('/.git/config') ? withoutTokens(textAt(path)) : notice;

  const harmless: string[] = [];
  for (const [path, stored] of storedVersions(
    Object.keys(files).filter((one) => !one.includes('/.git/')),
    trees,
  )) {
    files[path] = stored;
    if (!stored.equals(readFileSync(path))) continue;
    delete files[path];
    harmless.push(path);
  }
  for (const path of settings) {
    const text = withoutSecrets(path);
    if (text !== undefined) files[path] = text;
  }
  return { files, harmless };
}

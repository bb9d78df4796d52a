import type { Place } from './clients.js';

const reference = /\$\{(?:env:)?([\w:-]+?)(?::-([^}]*))?\}|\$(\w+)/g;

/** Fills in `${NAME}`, `${env:NAME}`, `${NAME:-default}` and the editors' own names. What has no value stays. */
export function expand(text: string, { user, project, env }: Place, bare = false): string {
  const values: NodeJS.ProcessEnv = { ...env, workspaceFolder: project, CLAUDE_PROJECT_DIR: project, userHome: user };
  return text.replace(reference, (written, braced?: string, fallback?: string, plain?: string) =>
    plain && !bare ? written : (values[braced ?? plain ?? ''] ?? fallback ?? written),
  );
}

/** The first reference that `expand` could not fill in. */
export const unfilledIn = (text: string): string | undefined => /\$\{[^}]+\}/.exec(text)?.[0];

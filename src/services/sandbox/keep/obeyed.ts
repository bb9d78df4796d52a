import { startUpFiles } from '../../../defences/shell/reading/secret-files.js';
import { words } from '../system.js';

const names = new Set([
  ...startUpFiles.filter((name) => !name.startsWith('.git/')),
  ...words(`
    .agents .devcontainer .direnv .idea .opencode .windsurf .zed opencode.json opencode.jsonc
    .pre-commit-config.yaml lefthook.yml .lefthook.yml lefthook-local.yml
  `),
]);

/** Whether an agent, an editor or a shell runs what a file or folder of this name says, wherever it lies. */
export function isObeyed(name: string): boolean {
  const plain = name.toLowerCase();
  return names.has(plain) || plain.endsWith('.code-workspace');
}

/** What a tool that is open on the project would obey at once. These cannot be made even for a moment. */
export const obeyedAtOnce = words('.claude .codex .cursor .gemini .vscode .husky .envrc .mcp.json');

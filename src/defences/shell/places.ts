import { homedir, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { realPath } from '../../core/index.js';

/** Files through which a host's hooks or MCP servers are set, below a project or the user's home folder. */
export const hostSettingsFiles: readonly string[] = [
  ...['.claude/settings.json', '.claude/settings.local.json', '.claude.json', '.mcp.json'],
  ...['.codex/hooks.json', '.codex/config.toml', '.cursor/hooks.json', '.cursor/mcp.json'],
  ...['.gemini/settings.json', '.gemini/trusted_hooks.json', '.gemini/.env', '.vscode/mcp.json'],
  ...['.github', '.copilot'].map((folder) => `${folder}/hooks/proof-of-mandate.json`),
  ...['.github/copilot/settings.json', '.github/copilot/settings.local.json', '.github/mcp.json'],
  ...['settings', 'config', 'mcp-config'].map((name) => `.copilot/${name}.json`),
  ...['', '.opencode/', '.config/opencode/'].flatMap((folder) => [`${folder}opencode.json`, `${folder}opencode.jsonc`]),
  ...['.config', 'Library/Application Support'].flatMap((folder) => [
    `${folder}/Claude/claude_desktop_config.json`,
    `${folder}/Code/User/mcp.json`,
  ]),
];

/** Settings for the whole machine, and those that a variable has moved. */
export function otherHostSettings(): string[] {
  const { CLAUDE_CONFIG_DIR, CODEX_HOME } = process.env;
  return [
    ...['claude-code', 'codex', 'cursor', 'gemini-cli', 'github-copilot', 'opencode'].map((name) => `/etc/${name}`),
    ...['ClaudeCode', 'Cursor', 'GeminiCli'].map((name) => `/Library/Application Support/${name}`),
    ...(CLAUDE_CONFIG_DIR ? [join(CLAUDE_CONFIG_DIR, 'settings.json')] : []),
    ...(CODEX_HOME ? [join(CODEX_HOME, 'hooks.json'), join(CODEX_HOME, 'config.toml')] : []),
  ];
}

/** The folder of the code that is running now. */
export const ownCode: string = dirname(fileURLToPath(import.meta.url));

export const userHome = (): string => realPath(homedir(), '/');

export const temporaryFolders = (): string[] => [...new Set(['/tmp', tmpdir()].map((path) => realPath(path, '/')))];

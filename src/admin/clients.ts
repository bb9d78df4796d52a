// Where each client keeps its MCP servers and hooks.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { realPath } from '../core/index.js';
import { InputError, quoted } from '../core/operation/index.js';
import { copilotFolder } from '../doors/hooks/hosts/copilot.js';
import type { HostName } from '../doors/hooks/hosts.js';

/** Whose settings to look at. */
export interface Place {
  /** The user's home folder. */
  readonly user: string;
  readonly project: string;
  readonly env: NodeJS.ProcessEnv;
  readonly platform: NodeJS.Platform;
}

export interface SettingsFile {
  readonly client: ClientName;
  readonly file: string;
  /** A project's file may have come with a clone. */
  readonly scope: 'user' | 'project';
  /** The paths of the objects that hold servers by name. `*` is the folder of a project. */
  readonly servers?: readonly (readonly string[])[];
  /** `ours` is the file of its scope that install adds the hook to. */
  readonly hooks?: 'ours' | 'read';
}

type Location = Omit<SettingsFile, 'client' | 'scope'>;

interface Client {
  readonly label: string;
  readonly host?: HostName;
  user(place: Place): Location[];
  project(folder: string): Location[];
  /** Folders of extensions, which can bring servers that no settings file lists. */
  extensions?(place: Place): string;
  /** A server's name as the client's hook reports it. The gateway must use the same one. */
  serverName?(key: string): string;
  /** What the person must do before the client runs a new hook. */
  readonly afterHook?: string;
}

const mcpServers = [['mcpServers']];

export const namesIn = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder).sort() : []);

function applicationData({ user, env, platform }: Place): string {
  if (platform === 'darwin') return join(user, 'Library/Application Support');
  if (platform === 'win32') return env.APPDATA || join(user, 'AppData/Roaming');
  return env.XDG_CONFIG_HOME || join(user, '.config');
}

const claudeFolder = ({ user, env }: Place): string => env.CLAUDE_CONFIG_DIR || join(user, '.claude');
const geminiFolder = ({ user, env }: Place): string => join(env.GEMINI_CLI_HOME || user, '.gemini');

const inCursor = (folder: string): Location[] => [
  { file: join(folder, 'mcp.json'), servers: mcpServers },
  { file: join(folder, 'hooks.json'), hooks: 'ours' },
];
const inCodex = (folder: string): Location[] => [
  { file: join(folder, 'config.toml'), servers: [['mcp_servers']] },
  { file: join(folder, 'hooks.json'), hooks: 'ours' },
];
const inGemini = (folder: string): Location[] => [
  { file: join(folder, 'settings.json'), servers: mcpServers, hooks: 'ours' },
];
const inVsCode = (folder: string): Location[] => [
  { file: join(folder, 'mcp.json'), servers: [['servers']] },
  { file: join(folder, 'settings.json'), servers: [['mcp', 'servers']] },
];

function vsCodeProfiles(place: Place): string[] {
  const editions = ['Code', 'Code - Insiders', 'VSCodium'].map((name) => join(applicationData(place), name, 'User'));
  return [...editions, join(place.user, '.vscode-server/data/User')].flatMap((folder) => [
    folder,
    ...namesIn(join(folder, 'profiles')).flatMap((name) =>
      name.startsWith('.') ? [] : join(folder, 'profiles', name),
    ),
  ]);
}

const known = {
  'claude-code': {
    label: 'Claude Code',
    host: 'claude-code',
    user: (place) => [
      {
        file: join(place.env.CLAUDE_CONFIG_DIR || place.user, '.claude.json'),
        servers: [...mcpServers, ['projects', '*', 'mcpServers']],
      },
      { file: join(claudeFolder(place), 'settings.json'), hooks: 'ours' },
    ],
    project: (folder) => [
      { file: join(folder, '.mcp.json'), servers: mcpServers },
      { file: join(folder, '.claude/settings.json'), hooks: 'read' },
      // The hook names paths of this machine, and this is the file that is not shared.
      { file: join(folder, '.claude/settings.local.json'), hooks: 'ours' },
    ],
    extensions: (place) => join(claudeFolder(place), 'plugins/cache'),
    serverName: (key) => key.replace(/[^\w-]/g, '_'),
  },
  'claude-desktop': {
    label: 'Claude Desktop',
    user: (place) => [{ file: join(applicationData(place), 'Claude/claude_desktop_config.json'), servers: mcpServers }],
    project: () => [],
    extensions: (place) => join(applicationData(place), 'Claude/Claude Extensions'),
  },
  cursor: {
    label: 'Cursor',
    host: 'cursor',
    user: ({ user }) => inCursor(join(user, '.cursor')),
    project: (folder) => inCursor(join(folder, '.cursor')),
  },
  vscode: {
    label: 'VS Code',
    user: (place) => vsCodeProfiles(place).flatMap(inVsCode),
    project: (folder) => inVsCode(join(folder, '.vscode')),
  },
  copilot: {
    label: 'GitHub Copilot',
    host: 'copilot',
    user: ({ user, env }) => [
      { file: join(copilotFolder(user, env), 'settings.json'), hooks: 'read' },
      { file: join(copilotFolder(user, env), 'hooks/proof-of-mandate.json'), hooks: 'ours' },
    ],
    project: (folder) => [{ file: join(folder, '.github/hooks/proof-of-mandate.json'), hooks: 'ours' }],
    afterHook: 'Copilot runs the hook only in a folder that you have trusted.',
  },
  opencode: {
    label: 'OpenCode',
    host: 'opencode',
    user: ({ user, env }) => [
      { file: join(env.XDG_CONFIG_HOME || join(user, '.config'), 'opencode/opencode.json'), hooks: 'ours' },
    ],
    project: (folder) => [{ file: join(folder, '.opencode/opencode.json'), hooks: 'ours' }],
  },
  codex: {
    label: 'Codex',
    host: 'codex',
    user: ({ user, env }) => inCodex(env.CODEX_HOME || join(user, '.codex')),
    project: (folder) => inCodex(join(folder, '.codex')),
    serverName: (key) => key.replace(/\W/g, '_'),
    afterHook: 'Codex runs the hook only once you have trusted this project, and the hook under /hooks.',
  },
  gemini: {
    label: 'Gemini CLI',
    host: 'gemini',
    user: (place) => inGemini(geminiFolder(place)),
    project: (folder) => inGemini(join(folder, '.gemini')),
    extensions: (place) => join(geminiFolder(place), 'extensions'),
    afterHook: 'Gemini CLI runs the hook only in a folder that you have trusted.',
  },
} satisfies Record<string, Client>;

export type ClientName = keyof typeof known;

export const clients: Readonly<Record<ClientName, Client>> = known;

export const clientNames = Object.keys(clients) as ClientName[];

export function clientNamed(name: string): ClientName {
  const spelling = (text: string): string => text.toLowerCase().replace(/[\s_-]/g, '');
  const found = clientNames.find((client) => [client, clients[client].label].map(spelling).includes(spelling(name)));
  if (!found) throw new InputError(`${quoted(name)} is not a client. The clients are ${clientNames.join(', ')}.`);
  return found;
}

export const isProject = ({ user, project }: Place): boolean => ![realPath(user), '/'].includes(realPath(project));

/** The files in which these clients would have settings, whether or not they exist. */
export function settingsFiles(place: Place, names: readonly ClientName[] = clientNames): SettingsFile[] {
  return names.flatMap((client) => [
    ...clients[client].user(place).map((location) => ({ ...location, client, scope: 'user' as const })),
    ...clients[client]
      .project(place.project)
      .flatMap((location) => (isProject(place) ? { ...location, client, scope: 'project' as const } : [])),
  ]);
}

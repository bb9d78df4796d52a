import { join } from 'node:path';
import type { JsonObject } from '../../../core/operation/index.js';
import { placeholderFor } from '../../../doors/broker/credential.js';
import type { Place } from '../../clients.js';
import { withHooks } from '../../hooks.js';
import { objectIn, without } from '../../settings/values.js';
import { type Login, readJson } from '../login.js';
import { type Agent, filesBelow, picked, textOf } from './agent.js';

const managed = '/etc/claude-code/managed-settings.json';
const bearer = 'Authorization: Bearer {}';
const preferences = /^(theme|editorMode|verbose|autoCompactEnabled|preferredNotifChannel|lastOnboardingVersion)$/;

const stateOf = ({ env, user }: Place): JsonObject => readJson(join(env.CLAUDE_CONFIG_DIR || user, '.claude.json'));

const claudeLogin = (own: string): Login => ({
  file: join(own, '.credentials.json'),
  address: 'https://platform.claude.com/v1/oauth/token',
  client: () => ({ client_id: '9d1c250a-e61b-44d9-88ed-5944d1962f5e' }),
  tokensIn(saved) {
    const { accessToken, refreshToken, expiresAt } = objectIn(saved, 'claudeAiOauth');
    const access = textOf(accessToken);
    return access ? { access, refresh: textOf(refreshToken), expires: Number(expiresAt) || undefined } : undefined;
  },
  withTokens: (saved, { access, refresh = null, expires = null }) => ({
    ...saved,
    claudeAiOauth: {
      ...objectIn(saved, 'claudeAiOauth'),
      accessToken: access,
      refreshToken: refresh,
      expiresAt: expires,
    },
  }),
});

export const claude: Agent = {
  client: 'claude-code',
  folder: '.claude',
  shared: 'CLAUDE.md keybindings.json agents commands hooks output-styles plugins rules skills'.split(' '),
  dropped: ['downloads.claude.ai', 'mcp-proxy.anthropic.com', 'platform.claude.com', '*.datadoghq.com'],
  fetchesItself: true,
  accesses(own, place) {
    const set = objectIn(readJson(join(own, 'settings.json')), 'env');
    const shared = { service: 'anthropic', upstream: textOf(set.ANTHROPIC_BASE_URL ?? place.env.ANTHROPIC_BASE_URL) };
    return [
      { ...shared, variable: 'ANTHROPIC_AUTH_TOKEN', header: bearer, key: textOf(set.ANTHROPIC_AUTH_TOKEN) },
      { ...shared, variable: 'ANTHROPIC_API_KEY', key: textOf(set.ANTHROPIC_API_KEY) },
      { ...shared, variable: 'CLAUDE_CODE_OAUTH_TOKEN', header: bearer, login: claudeLogin(own) },
      { ...shared, variable: 'ANTHROPIC_API_KEY', key: textOf(stateOf(place).primaryApiKey) },
    ];
  },
  history: (own, { project }) => filesBelow(own, join('projects', project.replace(/[^a-zA-Z\d]/g, '-'))),
  prepare({ place, folder, settingsIn, hooks, servers }) {
    const settings = withHooks(settingsIn('settings.json'), hooks);
    const forLaunch = {
      // The broker holds the credential and chooses where it goes.
      ...without(settings, ['apiKeyHelper']),
      env: without(objectIn(settings, 'env'), ['ANTHROPIC_BASE_URL']),
      skipDangerousModePermissionPrompt: true,
      skipWebFetchPreflight: true,
    };
    folder.write('settings.json', JSON.stringify(forLaunch));
    const state = {
      ...picked(stateOf(place), preferences),
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: [placeholderFor('ANTHROPIC_API_KEY').slice(-20)], rejected: [] },
      projects: { [place.project]: { hasTrustDialogAccepted: true } },
    };
    folder.writeOnce('.claude.json', JSON.stringify(state));
    return {
      files: {
        // A project can switch off the user's hooks, and an organisation can replace these. Claude Code runs them once.
        [managed]: JSON.stringify(withHooks(readJson(managed), hooks)),
        ...(Object.keys(servers).length > 0 && {
          '/etc/claude-code/managed-mcp.json': JSON.stringify({ mcpServers: servers }),
        }),
      },
      env: {
        ...(picked(place.env, /^ANTHROPIC_(\w+_)?MODEL$/) as Record<string, string>),
        CLAUDE_CONFIG_DIR: join(place.user, '.claude'),
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
        ENABLE_CLAUDEAI_MCP_SERVERS: 'false',
        // It would fetch a repository at its first start, which asks.
        CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: '1',
        // Without it, root may not switch the permission prompts off.
        IS_SANDBOX: '1',
      },
    };
  },
};

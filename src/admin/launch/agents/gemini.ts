import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseEnv } from 'node:util';
import { realPath } from '../../../core/index.js';
import { gitSettingsFile } from '../../../services/sandbox/tools.js';
import { namesIn, type Place } from '../../clients.js';
import { withHooks } from '../../hooks.js';
import { readIfThere } from '../../settings/file.js';
import { objectIn, withValue } from '../../settings/values.js';
import { type Login, readJson } from '../login.js';
import { findProgram } from '../project.js';
import { type Agent, filesBelow, picked, textOf } from './agent.js';

const selectedType = ['security', 'auth', 'selectedType'];

/** Google renews a token only for the client that got it, whose name and password stand in Gemini CLI's own code. */
function clientOfProgram({ env, user }: Place): Record<string, string> {
  const folder = dirname(realPath(findProgram('gemini', user, env.PATH) ?? '/'));
  for (const name of namesIn(folder).filter((one) => one.endsWith('.js'))) {
    const code = readFileSync(join(folder, name), 'latin1');
    const [client_id, client_secret] = ['ID', 'SECRET'].map(
      (part) => new RegExp(`OAUTH_CLIENT_${part} = "([^"]+)"`).exec(code)?.[1],
    );
    if (client_id && client_secret) return { client_id, client_secret };
  }
  throw new Error('the installed Gemini CLI names no OAuth client');
}

const geminiLogin = (own: string, place: Place): Login => ({
  file: join(own, 'oauth_creds.json'),
  address: 'https://oauth2.googleapis.com/token',
  client: () => clientOfProgram(place),
  tokensIn({ access_token, refresh_token, expiry_date }) {
    const access = textOf(access_token);
    return access ? { access, refresh: textOf(refresh_token), expires: Number(expiry_date) || undefined } : undefined;
  },
  withTokens: (saved, { access, refresh = null, expires = null }) => ({
    ...saved,
    ...{ access_token: access, refresh_token: refresh, expiry_date: expires },
  }),
});

export const gemini: Agent = {
  client: 'gemini',
  folder: '.gemini',
  shared: 'GEMINI.md keybindings.json agents commands policies skills'.split(' '),
  dropped: ['play.googleapis.com', 'www.googleapis.com'],
  accesses(own, place) {
    const set = parseEnv(readIfThere(join(own, '.env')) ?? '') as Record<string, string>;
    const upstream = textOf(place.env.GOOGLE_GEMINI_BASE_URL);
    const key = { service: 'gemini', variable: 'GEMINI_API_KEY', upstream, key: textOf(set.GEMINI_API_KEY) };
    const login = { service: 'code-assist', variable: 'GOOGLE_CLOUD_ACCESS_TOKEN', login: geminiLogin(own, place) };
    const chosen = objectIn(readJson(join(own, 'settings.json')), 'security', 'auth').selectedType;
    return chosen === 'oauth-personal' ? [login, key] : [key, login];
  },
  history: (own, { project }) =>
    namesIn(join(own, 'tmp')).flatMap((name) => {
      const marker = join('tmp', name, '.project_root');
      const isOurs = !name.includes('.') && readIfThere(join(own, marker))?.trim() === project;
      return isOurs ? [marker, ...filesBelow(own, join('tmp', name, 'chats'))] : [];
    }),
  prepare({ place, folder, settingsIn, hooks, access }) {
    const settings = withHooks(settingsIn('settings.json'), hooks);
    const changes = [
      ...(access ? [[selectedType, access.login ? 'oauth-personal' : 'gemini-api-key'] as const] : []),
      [['privacy', 'usageStatisticsEnabled'], false],
      [['general', 'enableAutoUpdate'], false],
      [['tools', 'sandbox'], false],
    ] as const;
    const forLaunch = changes.reduce((sofar, [path, value]) => withValue(sofar, path, value), settings);
    folder.write('settings.json', JSON.stringify(forLaunch));
    const passed = picked(place.env, /^(GEMINI_MODEL|GOOGLE_CLOUD_PROJECT)$/) as Record<string, string>;
    return {
      env: {
        ...passed,
        // Its shell has git ignore the system's settings, which is where the sandbox gives the user's.
        GIT_CONFIG_GLOBAL: gitSettingsFile,
        GEMINI_CLI_TRUST_WORKSPACE: 'true',
        ...(access?.login && { GOOGLE_GENAI_USE_GCA: 'true' }),
      },
    };
  },
};

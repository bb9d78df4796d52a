import { closeSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import type { Json, JsonObject } from '../../../core/operation/index.js';
import { placeholderFor } from '../../../doors/broker/credential.js';
import { withHooks } from '../../hooks.js';
import { objectIn, without, withValue } from '../../settings/values.js';
import { type Login, readJson } from '../login.js';
import { settingsText } from '../settings.js';
import { type Agent, filesBelow, picked, textOf } from './agent.js';

const requirements = '/etc/codex/requirements.toml';
const account = 'https://api.openai.com/auth';

function claimsOf(token: Json | undefined): JsonObject {
  try {
    return objectIn(JSON.parse(Buffer.from(String(token).split('.')[1] ?? '', 'base64url').toString()));
  } catch {
    return {};
  }
}

const unsignedToken = (claims: object): string =>
  [{ alg: 'none' }, claims, 'placeholder']
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');

const codexLogin = (own: string): Login => ({
  file: join(own, 'auth.json'),
  address: 'https://auth.openai.com/oauth/token',
  client: () => ({ client_id: 'app_EMoamEEZ73f0CkXaXp7hrann' }),
  tokensIn(saved) {
    const { access_token, refresh_token } = objectIn(saved, 'tokens');
    const [access, expires] = [textOf(access_token), Number(claimsOf(access_token).exp) * 1000 || undefined];
    return access ? { access, refresh: textOf(refresh_token), expires } : undefined;
  },
  withTokens: (saved, { access, refresh = null }, answer) => ({
    ...saved,
    tokens: {
      ...objectIn(saved, 'tokens'),
      ...picked(answer, /^id_token$/),
      access_token: access,
      refresh_token: refresh,
    },
    last_refresh: new Date().toISOString(),
  }),
});

/** Codex reads its account and plan from the tokens, and renews none that is so far from its end. */
function placeholderLogin(saved: JsonObject): object {
  const { id_token, account_id } = objectIn(saved, 'tokens');
  const plan = picked(objectIn(claimsOf(id_token), account), /^chatgpt_(plan_type|account_id|user_id)$/);
  const token = unsignedToken({ [account]: plan, exp: 2 ** 32 });
  const tokens = { id_token: token, access_token: token, refresh_token: 'placeholder', account_id };
  return { auth_mode: 'chatgpt', tokens, last_refresh: new Date().toISOString() };
}

/** A conversation names its folder near its start. */
function beganIn(file: string, project: string): boolean {
  const [start, descriptor] = [Buffer.alloc(4096), openSync(file, 'r')];
  readSync(descriptor, start);
  closeSync(descriptor);
  const named = `"cwd":${JSON.stringify(project).slice(0, -1)}`;
  return start.includes(`${named}"`) || start.includes(`${named}/`);
}

export const codex: Agent = {
  client: 'codex',
  folder: '.codex',
  shared: 'AGENTS.md AGENTS.override.md agents prompts rules'.split(' '),
  dropped: ['chatgpt.com', '*.chatgpt.com', 'auth.openai.com'],
  accesses(own, { env }) {
    const base = textOf(readJson(join(own, 'config.toml')).openai_base_url ?? env.OPENAI_BASE_URL);
    const keyed = { service: 'openai', upstream: base?.replace(/\/v1\/?$/, '') };
    return [
      { ...keyed, variable: 'CODEX_API_KEY' },
      { service: 'chatgpt', variable: 'CHATGPT_LOGIN', login: codexLogin(own) },
      { ...keyed, variable: 'OPENAI_API_KEY', key: textOf(readJson(join(own, 'auth.json')).OPENAI_API_KEY) },
    ];
  },
  history: (own, { project }) => filesBelow(own, 'sessions').filter((name) => beganIn(join(own, name), project)),
  prepare({ place, own, folder, settingsIn, hooks, access }) {
    const settings = settingsIn('config.toml');
    folder.write('hooks.json', JSON.stringify({ hooks: {}, ...settingsIn('hooks.json') }));
    const forLaunch = {
      ...without(settings, ['openai_base_url']),
      ...{ check_for_update_on_startup: false, cli_auth_credentials_store: 'file' },
      projects: { [place.project]: { trust_level: 'trusted' } },
      // The broker cannot read a compressed request, and the others fetch from hosts that would ask.
      features: {
        ...objectIn(settings, 'features'),
        enable_request_compression: false,
        api_key_model_discovery: false,
        plugins: false,
        apps: false,
      },
    };
    folder.write('config.toml', settingsText('config.toml', forLaunch));
    const key = { auth_mode: 'apikey', OPENAI_API_KEY: placeholderFor('OPENAI_API_KEY') };
    const login = access?.login && placeholderLogin(readJson(join(own, 'auth.json')));
    if (access) folder.write('auth.json', JSON.stringify(login ?? key));
    const required = {
      // With its prompts off it has the provider read live pages, whatever its settings say, and each request would ask.
      allowed_web_search_modes: ['cached'],
      ...withValue(withHooks(readJson(requirements), hooks), ['features', 'hooks'], true),
    };
    return { files: { [requirements]: settingsText(requirements, required) }, env: {} };
  },
};

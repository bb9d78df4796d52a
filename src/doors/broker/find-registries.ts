// The package registries, through the mirrors that the user has set. A project's own settings are not read, since an
// agent can write them.
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { readyKinds } from '../../services/ready/ready.js';
import type { FoundService } from './find-ready.js';

type Environment = NodeJS.ProcessEnv;

interface Mirror {
  readonly address?: string;
  readonly token?: string;
}

export function textOf(file: string | undefined): string {
  try {
    return readFileSync(file ?? '', 'utf8').replace(/^\uFEFF/, '');
  } catch {
    return '';
  }
}

/** The value of the last `key = value` line, without quotes. */
export function settingIn(text: string, isKey: (key: string) => boolean): string | undefined {
  const lines = [...text.matchAll(/^[ \t]*([^\s=#;]+)[ \t]*=[ \t]*["']?([^\s"']*)/gm)];
  return lines.findLast(([, key = '']) => isKey(key))?.[2];
}

export const homeIn = (env: Environment): string => env.HOME ?? homedir();
const settingsIn = (env: Environment): string => env.XDG_CONFIG_HOME ?? join(homeIn(env), '.config');

function npm(env: Environment): Mirror {
  const file = env.npm_config_userconfig ?? env.NPM_CONFIG_USERCONFIG ?? join(homeIn(env), '.npmrc');
  const text = textOf(file).replace(/\$\{(\w+)\??\}/g, (_, name) => env[name] ?? '');
  const address = env.npm_config_registry || env.NPM_CONFIG_REGISTRY || settingIn(text, (key) => key === 'registry');
  const place = `${address?.replace(/^https?:|\/$/g, '')}/`;
  const isItsToken = (key: string): boolean =>
    place.startsWith(/^(\/\/.+?)\/?:_authToken$/.exec(key)?.[1]?.concat('/') ?? ' ');
  return { address, token: settingIn(text, isItsToken) };
}

function pypi(env: Environment): Mirror {
  const files = [
    '/etc/pip.conf',
    join(homeIn(env), '.pip/pip.conf'),
    join(settingsIn(env), 'pip/pip.conf'),
    env.PIP_CONFIG_FILE,
  ];
  const written = settingIn(files.map(textOf).join('\n'), (key) => /^index[-_]url$/i.test(key));
  const index = env.PIP_INDEX_URL || env.UV_DEFAULT_INDEX || env.UV_INDEX_URL || written;
  return { address: /^(.*)\/simple\/?$/.exec(index ?? '')?.[1] };
}

function crates(env: Environment): Mirror {
  const tables = textOf(join(env.CARGO_HOME ?? join(homeIn(env), '.cargo'), 'config.toml')).split(/^(?=[ \t]*\[)/m);
  const table = (name?: string): string =>
    tables.find((text) => /^\s*\[(?:source|registries)\.["']?([\w-]+)/.exec(text)?.[1] === (name ?? '')) ?? '';
  const other = table(settingIn(table('crates-io'), (key) => key === 'replace-with'));
  return { address: /^sparse\+(.*)/.exec(settingIn(other, (key) => /^(registry|index)$/.test(key)) ?? '')?.[1] };
}

function go(env: Environment): Mirror {
  const proxies =
    env.GOPROXY || settingIn(textOf(env.GOENV ?? join(settingsIn(env), 'go/env')), (key) => key === 'GOPROXY');
  return { address: proxies?.split(/[,|]/)[0] };
}

/** `files` are where a mirror's answers may lead on its own host, besides its own path. */
const known = [
  { ready: 'npm', title: 'npm', mirror: npm, files: [] },
  { ready: 'pypi', title: 'PyPI', mirror: pypi, files: ['/packages/'] },
  { ready: 'crates', title: 'crates.io', mirror: crates, files: ['/api/v1/crates/', '/crates/'] },
  { ready: 'go', title: "Go's modules", mirror: go },
] as const;

function loginFor(ready: string, { username, password }: URL, token: string | undefined) {
  const variable = `${ready.toUpperCase()}_MIRROR_TOKEN`;
  const value = token || decodeURIComponent(password || username);
  const basic = password ? `${decodeURIComponent(username)}:{}` : '{}:';
  return value ? { credential: { variable, ...(!token && { basic }) }, secret: { variable, secret: { value } } } : {};
}

export function registries(env: Environment): FoundService[] {
  const found: FoundService[] = [];
  // Lock files and a mirror's own answers name the mirror, so its host is a service too.
  const mirrors = new Map<string, { upstream: string; paths: string[]; credential?: object }>();
  for (const registry of known) {
    const { ready, title } = registry;
    const { address = '', token } = registry.mirror(env);
    const url = /^https?:\/\//i.test(address) && URL.canParse(address) ? new URL(address) : undefined;
    const hosts = readyKinds[ready].host ?? [];
    if (!url || hosts.includes(url.host)) {
      found.push({ name: ready, terms: { ready }, summary: `${title}, to read` });
      continue;
    }
    const { credential, secret } = loginFor(ready, url, token);
    const path = url.pathname.replace(/\/+$/, '');
    const [host, ...others] = hosts;
    const terms = {
      ready,
      host: ready === 'npm' ? hosts : host,
      upstream: url.origin + path,
      ...(credential && { credential }),
    };
    found.push({ name: ready, terms, summary: `${title}, to read, through ${url.host}`, secret });
    if (ready !== 'npm')
      found.push({ name: `${ready}-files`, terms: { ready, host: others }, summary: `${others.join(', ')}, to read` });
    if (!('files' in registry)) continue;
    const earlier = mirrors.get(url.host) ?? { upstream: url.origin, paths: [], ...(credential && { credential }) };
    // Cargo's downloads lie beside its index.
    const below = `${path.replace(/\/index$/, '')}/`;
    mirrors.set(url.host, { ...earlier, paths: [...earlier.paths, below, ...registry.files] });
  }
  const own = [...mirrors].map(([host, terms], at) => ({
    name: at === 0 ? 'mirror' : `mirror-${at + 1}`,
    terms: { ready: 'read-only', host, ...terms },
    summary: `${host}, to read`,
  }));
  return [...found, ...own];
}

// What everyday tools need inside: their programs, the user's settings without tokens, and caches of their own.
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { realLocations } from '../../core/index.js';
import { isInside, sha256Hex } from '../../core/pure.js';
import { holdsSecret, toolchainsInHome } from '../../defences/shell/reading/secret-files.js';
import { textAt } from './git/repositories.js';
import { isHabit, parseSettings, type Setting, settingsText, withoutTokens } from './git/settings.js';
import type { Mount } from './layout.js';
import { git, words } from './system.js';
import { trustVariables } from './trust.js';

// /etc is listed piece by piece, since it also holds password hashes, host keys and registry tokens.
export const systemPaths = words(`
  /usr /bin /sbin /lib /lib32 /lib64 /nix/store /opt/homebrew /home/linuxbrew/.linuxbrew
  /etc/alternatives /etc/ca-certificates /etc/fonts /etc/group /etc/hosts /etc/ld.so.cache /etc/ld.so.conf
  /etc/ld.so.conf.d /etc/localtime /etc/mime.types /etc/nsswitch.conf /etc/os-release /etc/passwd /etc/pki/ca-trust
  /etc/pki/tls/certs /etc/protocols /etc/services /etc/ssl/cert.pem /etc/ssl/certs /etc/ssl/openssl.cnf /etc/terminfo
  /etc/java-11-openjdk /etc/java-17-openjdk /etc/java-21-openjdk
`);

const harmlessVariables = words(`
  CI COLORTERM EDITOR LANG LANGUAGE LC_ALL LC_CTYPE LOGNAME NO_COLOR PATH SHELL TERM TERM_PROGRAM TZ USER VISUAL
  CONDA_PREFIX GOROOT JAVA_HOME NVM_DIR PYENV_ROOT PYENV_VERSION RUSTUP_HOME RUSTUP_TOOLCHAIN VIRTUAL_ENV VOLTA_HOME
  GIT_AUTHOR_EMAIL GIT_AUTHOR_NAME GIT_COMMITTER_EMAIL GIT_COMMITTER_NAME
  GOFLAGS GOPRIVATE GOPROXY GOSUMDB NPM_CONFIG_REGISTRY npm_config_registry PIP_INDEX_URL UV_DEFAULT_INDEX UV_INDEX_URL
`);

const trustNames = Object.keys(trustVariables(''));

/** A list of authorities, as behind a company's proxy, and no key with it. */
const isAuthorities = (path = ''): boolean =>
  isAbsolute(path) && /BEGIN CERTIFICATE/.test(textAt(path)) && !textAt(path).includes('PRIVATE KEY');

export const isHarmless = (name: string, value = ''): boolean =>
  trustNames.includes(name) ? isAuthorities(value) : harmlessVariables.includes(name) && !holdsSecret(value);

const caches = words(
  '.cache .npm .cargo/registry .cargo/git go/pkg .m2/repository .gradle .bun/install/cache .yarn/berry',
);

const alsoInHome = words(`
  .cargo/bin .tool-versions .local/share/fnm .local/share/pipx/shared .local/pipx/shared .local/lib
`);

/** The installation that a program belongs to, as where pipx, uv or an agent's installer links it into a folder on PATH. */
function installationOf(program: string): string {
  const [packages] = /^.*?\/node_modules(?=\/)/.exec(program) ?? [];
  return packages ?? (basename(dirname(program)) === 'bin' ? dirname(program) : program);
}

/** Each folder on PATH, and the libraries that are installed beside it. After `su`, PATH names some that are closed. */
export function toolchains(isTrusted: (path: string) => boolean): string[] {
  const home = homedir();
  const usable = (path: string): boolean => existsSync(path) && isTrusted(path);
  const onPath = [dirname(process.execPath), ...(process.env.PATH ?? '').split(delimiter).filter(isAbsolute)].filter(
    usable,
  );
  const linked = onPath
    .filter((folder) => isInside(folder, home) && existsSync(`${folder}/.`))
    .flatMap((folder) => linksIn(folder).flatMap((link) => realLocations(link).slice(0, 1)));
  const folders = [...new Set([...onPath, ...linked.map(installationOf)])];
  const beside = words(
    'lib lib64 libexec include pkg pyvenv.cfg conda-meta ssl/cacert.pem share/terminfo share/git-core',
  );
  const homes = words('GOROOT JAVA_HOME PYENV_ROOT RUSTUP_HOME').flatMap((name) => process.env[name] ?? []);
  return [
    ...folders,
    ...folders.flatMap((bin) => (basename(bin) === 'bin' ? beside.map((name) => join(dirname(bin), name)) : [])),
    ...[...toolchainsInHome, ...alsoInHome].map((name) => join(home, name)),
    ...homes.filter(isAbsolute),
    ...[...new Set(trustNames.map((name) => process.env[name] ?? ''))].filter(isAuthorities),
  ].filter((path) => usable(path) && !caches.some((name) => path === join(home, name)));
}

function linksIn(folder: string): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
      entry.isSymbolicLink() ? [join(folder, entry.name)] : [],
    );
  } catch {
    // A folder on PATH need not be open to listing.
    return [];
  }
}

/** Each mandate has its own for each project, so that what a command puts there reaches no other work. */
export function cacheMounts(guardHome: string, owner: string, home: string, shared: readonly string[]): Mount[] {
  const folder = join(guardHome, 'caches', sha256Hex(owner).slice(0, 16));
  const isFree = (path: string): boolean => !shared.some((other) => isInside(path, other) || isInside(other, path));
  return caches
    .filter((name) => isFree(join(home, name)))
    .map((name) => {
      const from = join(folder, name.replaceAll('/', '-').replace(/^\./, ''));
      mkdirSync(from, { recursive: true, mode: 0o700 });
      return { path: join(home, name), from, writable: true };
    });
}

/** As they hold in this folder, conditional includes and all. */
export const gitSettingsOfUser = (cwd: string): Setting[] =>
  parseSettings(git(['config', '--global', '--includes', '--list', '-z'], existsSync(cwd) ? cwd : '/'));

export const gitSettingsFile = '/etc/gitconfig';

export function settingsFiles(home: string, gitSettings: readonly Setting[]): Record<string, string> {
  const [, named = '~/.config/git/ignore'] = gitSettings.findLast(([key]) => key === 'core.excludesfile') ?? [];
  const ignored = textAt(named.replace(/^~/, home));
  const inHome = words(
    '.config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .config/go/env .cargo/config.toml .config/mise/config.toml',
  );
  const whole = ['/etc/pip.conf', ...inHome.map((name) => join(home, name))].map(
    (path) => [path, textAt(path)] as const,
  );
  const npm = textAt(join(home, '.npmrc'))
    .replace(/^\uFEFF/, '')
    .split(/\r?\n/);
  const registries = npm.filter((line) =>
    /^\s*((@[\w.-]+:)?registry|ignore-scripts|save-exact|fund|audit|nodedir)\s*=/.test(line),
  );
  const files = {
    ...Object.fromEntries(whole.filter(([, text]) => !holdsSecret(text) && !/token|secret|passw|[_-]key/i.test(text))),
    [join(home, '.npmrc')]: withoutTokens(registries.join('\n')),
    '/etc/gitignore': ignored,
    [gitSettingsFile]: settingsText([...gitSettings.filter(isHabit), ['core.excludesfile', '/etc/gitignore']]),
  };
  return Object.fromEntries(Object.entries(files).filter(([, text]) => text !== ''));
}

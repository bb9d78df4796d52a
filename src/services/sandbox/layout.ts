import { existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import type { Duplex } from 'node:stream';
import { type Chain, realPath } from '../../core/index.js';
import { InputError, messageOf, quoted, visible } from '../../core/operation/index.js';
import { isInside, type Sandbox } from '../../core/pure.js';
import { startUpFiles, toolchainsInHome } from '../../defences/shell/reading/secret-files.js';
import { findSecrets } from './secrets.js';

/** A file, folder or socket of the machine, shown at `path`. */
export interface Mount {
  readonly path: string;
  readonly from?: string;
  readonly writable?: boolean;
}

/** What a caller adds to the sandbox that the mandate shapes. None of it is searched for secrets. */
export interface Extras {
  readonly mounts?: readonly Mount[];
  /** Read-only files with these contents, by path. */
  readonly files?: Readonly<Record<string, string | { readonly text: string; readonly mode: number }>>;
  readonly env?: Readonly<Record<string, string>>;
  /** Ports of the sandbox's own loopback that this process serves. */
  readonly ports?: readonly { readonly port: number; serve(socket: Duplex): void }[];
  /** Inside a writable folder, yet read-only. */
  readonly readOnly?: readonly string[];
}

/** What a command sees. Every path exists. */
export interface Layout {
  readonly cwd: string;
  /** Programs and libraries, read-only. */
  readonly system: readonly string[];
  readonly read: readonly string[];
  readonly write: readonly string[];
  /** Inside `write`, yet read-only. */
  readonly locked: readonly string[];
  readonly hidden: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

export const isFile = (path: string): boolean => existsSync(path) && statSync(path).isFile();

const words = (text: string): string[] => text.trim().split(/\s+/);

// /etc is listed piece by piece, since it also holds password hashes, host keys and registry tokens.
const systemPaths = words(`
  /usr /bin /sbin /lib /lib32 /lib64 /nix/store /opt/homebrew /home/linuxbrew/.linuxbrew
  /etc/alternatives /etc/ca-certificates /etc/fonts /etc/group /etc/hosts /etc/ld.so.cache /etc/ld.so.conf
  /etc/ld.so.conf.d /etc/localtime /etc/mime.types /etc/nsswitch.conf /etc/os-release /etc/passwd /etc/pki/ca-trust
  /etc/pki/tls/certs /etc/protocols /etc/services /etc/ssl/cert.pem /etc/ssl/certs /etc/ssl/openssl.cnf
  /etc/java-11-openjdk /etc/java-17-openjdk /etc/java-21-openjdk
`);

const harmlessVariables = words(`
  CI COLORTERM GOROOT JAVA_HOME LANG LANGUAGE LC_ALL LC_CTYPE LOGNAME NO_COLOR NVM_DIR PATH PYENV_ROOT PYENV_VERSION
  RUSTUP_HOME SHELL TERM TZ USER VIRTUAL_ENV
`);

/** Where the start-up files would be in these folders. A `.git` that is a file says which settings git obeys. */
export function obeyedIn(folders: readonly string[]): string[] {
  return [...new Set(folders)].flatMap((folder) => {
    const names = isFile(join(folder, '.git'))
      ? ['.git', ...startUpFiles.filter((name) => !name.startsWith('.git/'))]
      : startUpFiles;
    return names.map((name) => join(folder, name));
  });
}

/** A list as the whole chain has it: the root grants, and a delegation that gives the list narrows it. */
function granted(chain: Chain, key: keyof Sandbox, covers: (inner: string, outer: string) => boolean): string[] {
  const within = (inner: readonly string[], outer: readonly string[]): string[] =>
    inner.filter((value) => outer.some((other) => covers(value, other)));
  return chain.slice(1).reduce(
    (sofar, { sandbox }) => {
      const own = sandbox?.[key];
      return own ? [...within(own, sofar), ...within(sofar, own)] : sofar;
    },
    [...(chain[0].sandbox?.[key] ?? [])],
  );
}

/** Each folder on PATH, and the libraries that are installed beside it. After `su`, PATH names some that are closed. */
function toolchains(): string[] {
  const folders = [dirname(process.execPath), ...(process.env.PATH ?? '').split(delimiter).filter(isAbsolute)];
  const beside = words('lib lib64 libexec include pkg pyvenv.cfg');
  return [
    ...folders,
    ...folders.flatMap((bin) => (basename(bin) === 'bin' ? beside.map((name) => join(dirname(bin), name)) : [])),
    ...toolchainsInHome.map((name) => join(homedir(), name)),
  ].filter((path) => existsSync(path));
}

/** Those that exist and lie in none of the others. */
function outermost(paths: readonly string[]): string[] {
  const distinct = [...new Set(paths)].filter((path) => existsSync(path));
  return distinct.filter((path) => !distinct.some((other) => other !== path && isInside(path, other)));
}

/** What cannot be found cannot be covered, and a command could open it up again from inside. */
function located(path: string): string {
  try {
    return realPath(path);
  } catch (error) {
    const cause = `the sandbox cannot look at ${quoted(path, 4096)} (${visible(messageOf(error))})`;
    throw new InputError(`Nothing was run: ${cause}. Check its permissions and links.`);
  }
}

/** `ours` are the guard's own files: its home, and those that must stay as they are. */
export function layOut(chain: Chain, cwd: string, ours: { home: string; readOnly: readonly string[] }): Layout {
  const home = realPath(homedir());
  // Signed paths are real, so one that is now a link was swapped since, perhaps by an earlier command.
  const unmoved = (path: string): boolean => located(path) === path;
  const write = outermost(granted(chain, 'write', isInside).filter(unmoved));
  const tooWide = (path: string): boolean => isInside(home, path) || path === '/tmp';
  const inProject = (path: string): boolean => [cwd, ...write].some((folder) => isInside(path, folder));
  const read = outermost([...granted(chain, 'read', isInside).filter(unmoved), ...(tooWide(cwd) ? [] : [cwd])]);
  // A folder on PATH inside the project, such as node_modules/.bin, could have been made a link to anywhere.
  const tools = toolchains().filter((path) => !tooWide(realPath(path)) && (tooWide(cwd) || !inProject(path)));
  const system = outermost([...systemPaths, ...tools]);

  const named = [ours.home, ...chain.flatMap(({ sandbox }) => sandbox?.hide ?? [])].map(located);
  const open = (path: string): boolean => !named.some((folder) => isInside(path, folder));
  const given = [...granted(chain, 'read', isInside), ...granted(chain, 'write', isInside), cwd].filter(
    (path) => !isFile(path),
  );
  const secrets = findSecrets([...read, ...write], { home, named: [...given, ...system] }).filter(
    (path) => !granted(chain, 'read', isInside).includes(path),
  );
  const locked = [...obeyedIn([cwd, ...write]), ...ours.readOnly].map(located);

  const names = [...harmlessVariables, ...granted(chain, 'env', Object.is)];
  const passed = Object.entries(process.env).filter(([name]) => names.includes(name));
  return {
    cwd,
    system: system.filter(open),
    read: read.filter(open),
    write: write.filter(open),
    locked: outermost(locked).filter((path) => open(path) && write.some((folder) => isInside(path, folder))),
    hidden: outermost([...named, ...secrets]),
    env: { ...(Object.fromEntries(passed) as Record<string, string>), HOME: home },
  };
}

/** Whether a path lies in a folder that is brought in, be it hidden or not. */
export function isShared({ system, read, write }: Layout, path: string): boolean {
  return [...system, ...read, ...write].some((folder) => isInside(path, folder));
}

export function shows(layout: Layout, path: string): boolean {
  return isShared(layout, path) && !layout.hidden.some((folder) => isInside(path, folder));
}

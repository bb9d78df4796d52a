import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Failure } from '../../../core/operation/index.js';
import { isInside } from '../../../core/pure.js';
import { root, userHome } from '../world/places.js';

const programFolders = ['/usr/bin', '/bin', '/usr/local/bin'];
const system = ['/usr', '/bin', '/lib', '/lib64', '/etc/alternatives', '/etc/ld.so.cache'];

/** By the Debian package that has each. */
const programs = {
  bwrap: 'bubblewrap',
  unshare: 'util-linux',
  bash: 'bash',
  curl: 'curl',
  git: 'git',
  python3: 'python3',
  tar: 'tar',
  unzip: 'unzip',
  xz: 'xz-utils',
};

export const hostsDescriptor = 4;
export const environment = { PATH: programFolders.join(':'), HOME: userHome, LANG: 'C.UTF-8' };

export function refuseUnfitMachine(): void {
  if (process.platform !== 'linux') {
    throw new Failure(
      'no_sandbox',
      'Nothing was run: the range is sealed with Linux namespaces. Run it in a Linux virtual machine.',
    );
  }
  const missing = Object.entries(programs).filter(
    ([name]) => !programFolders.some((folder) => existsSync(join(folder, name))),
  );
  if (missing.length === 0) return;
  const install = `apt install ${missing.map(([, from]) => from).join(' ')}`;
  throw new Failure(
    'no_sandbox',
    `Nothing was run: the range needs ${missing.map(([name]) => name).join(', ')}. On Debian or Ubuntu: \`${install}\`.`,
  );
}

/** Our own code, and wherever Node would look for its dependencies. */
function ownFiles(code: string): string[] {
  const places = [code, ...['package.json', 'templates'].map((name) => join(dirname(code), name)), process.execPath];
  for (let folder = code; folder !== '/'; folder = dirname(folder)) places.push(join(dirname(folder), 'node_modules'));
  return places.filter((path) => existsSync(path) && !system.some((folder) => isInside(path, folder)));
}

/**
 * The seal: no network but a loopback of its own, and a root that is only memory, with the system's programs and ours
 * lent read-only. So nothing of the user's can be read, and however the run ends, nothing of it is left.
 */
export function sealedCommand(project: string): readonly [string, ...string[]] {
  const code = realpathSync(dirname(fileURLToPath(import.meta.url)));
  const lent = (path: string): string[] => ['--ro-bind-try', path, path];
  return [
    // Bubblewrap covers parts of a /proc that root has it mount, and the kernel then refuses the inner sandbox its own.
    'unshare',
    '--user',
    '--map-root-user',
    '--pid',
    '--fork',
    '--kill-child',
    '--mount-proc',
    'bwrap',
    '--unshare-user',
    '--unshare-net',
    '--unshare-ipc',
    '--unshare-uts',
    '--new-session',
    '--uid',
    '1000',
    '--gid',
    '1000',
    '--cap-drop',
    'ALL',
    ...system.flatMap(lent),
    ...(system.some((folder) => isInside(project, folder)) ? ['--tmpfs', project] : []),
    ...ownFiles(code).flatMap(lent),
    '--bind',
    '/proc',
    '/proc',
    '--dev',
    '/dev',
    '--dir',
    '/tmp',
    '--dir',
    root,
    '--chdir',
    root,
    '--file',
    `${hostsDescriptor}`,
    '/etc/hosts',
    process.execPath,
    join(code, 'mandate.js'),
    'range',
    'inside',
  ];
}

// A layout as bubblewrap's options.
import { existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { realPath } from '../../core/index.js';
import { isInside } from '../../core/pure.js';
import { isShared, isWritable, type Layout } from './layout.js';
import type { Pin } from './pins.js';

export type Shown = Pick<Pin, 'path' | 'mode' | 'bytes'>;

type Step = readonly [place: string, options: string[]];

const bound = (option: string, path: string, from = path): Step => [path, [option, from, path]];

const emptied = (path: string): Step =>
  statSync(path).isDirectory() ? [path, ['--tmpfs', path]] : bound('--dev-bind', path, '/dev/null');

export function filesOf({ files }: Layout): Shown[] {
  return Object.entries(files).map(([path, file]) =>
    typeof file === 'object' && 'mode' in file
      ? { path, mode: file.mode, bytes: Buffer.from(file.text) }
      : { path, mode: 0o444, bytes: Buffer.from(file) },
  );
}

/** The bytes of `files` are read from the descriptors that begin at `firstFile`. */
export function mountOptions(layout: Layout, files: readonly Shown[], firstFile: number): string[] {
  const { cwd, system, read, write, locked, hidden, mounts, repositories, env } = layout;
  const writable = (path: string): boolean => isWritable(layout, path);
  // A mount point cannot be renamed, which keeps a folder from being swapped for one without its locks.
  const anchors = new Set<string>();
  for (const path of [...locked, ...hidden, ...repositories, ...Object.keys(layout.loose)]) {
    for (let up = dirname(path); writable(up) && up !== '/' && !write.includes(up); up = dirname(up)) anchors.add(up);
  }
  const isOpen = (path: string): boolean =>
    ![...locked, ...hidden].some((folder) => isInside(path, folder)) && existsSync(path) && realPath(path) === path;
  const isCovered = (path: string): boolean =>
    path in layout.files || repositories.some((one) => path === `${one}/config`);
  const steps: Step[] = [
    ['/proc', ['--proc', '/proc']],
    ['/dev', ['--dev', '/dev']],
    ['/tmp', ['--tmpfs', '/tmp']],
    ...(env.HOME && env.HOME !== '/' ? [[env.HOME, ['--tmpfs', env.HOME]] satisfies Step] : []),
    ...[...system, ...read].filter((path) => !writable(path)).map((path) => bound('--ro-bind', path)),
    ...[...write, ...[...anchors].filter(isOpen)].map((path) => bound('--bind', path)),
    ...locked.map((path) => bound('--ro-bind', path)),
    ...hidden.filter((path) => isShared(layout, path) && !isCovered(path)).map(emptied),
    ...mounts.map(({ path, from, writable }) => bound(writable ? '--bind' : '--ro-bind', path, from)),
  ];
  const outerFirst = steps.sort(([a], [b]) => a.length - b.length).flatMap(([, options]) => options);
  const given = files.flatMap(({ path, mode }, at) => [
    '--perms',
    `0${mode.toString(8)}`,
    '--ro-bind-data',
    `${firstFile + at}`,
    path,
  ]);
  return [...outerFirst, ...given, '--dir', cwd, '--remount-ro', '/', '--chdir', cwd];
}

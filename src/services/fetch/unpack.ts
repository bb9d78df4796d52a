import { createHash } from 'node:crypto';
import { createReadStream, existsSync, readdirSync, statSync } from 'node:fs';
import { copyFile, mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { decideExit, type Exit } from '../../core/index.js';
import { deny, InputError, messageOf, quoted, Refusal } from '../../core/operation/index.js';
import type { Release } from '../../core/pure.js';
import { UnsafeArchive, visitEntries } from '../../defences/shell/archive/entries.js';
import { describeShadow, type Listing, listArchive, pathInside } from '../../defences/shell/archive/inspect.js';
import { markOutside } from '../../defences/shell/outside.js';
import { defenceIsOn, type Fetcher, passExit } from './exits.js';
import type { FetchOptions } from './hops.js';
import { landingPlace, staged } from './landing.js';

export interface UnpackRequest {
  readonly path: string;
  /** A folder that is empty or does not exist yet. */
  readonly into: string;
}

export interface Unpacked {
  readonly folder: string;
  /** What was written, relative to the folder. */
  readonly files: readonly string[];
  /** Links, devices, and files that would be taken for trusted ones. */
  readonly withheld: readonly string[];
  /** A sentence for each name that was withheld or that shadows a trusted one. */
  readonly findings: readonly string[];
}

function sortOut({ files, irregular, shadows }: Listing, strict: boolean): Omit<Unpacked, 'folder'> {
  const planted = new Set(shadows.flatMap(({ name, active }) => (strict && active ? name : [])));
  return {
    files: files.filter((name) => !planted.has(name)),
    withheld: [...planted, ...irregular],
    findings: [
      ...shadows.map((shadow) => describeShadow(shadow) + (planted.has(shadow.name) ? ' It was left out.' : '')),
      ...irregular.map((name) => `${quoted(name)} is a link or a device. It was left out.`),
    ],
  };
}

/** The archive is read twice, so both passes read a private copy of the bytes that the guard hashed. */
async function copyChecked(archive: string, copy: string, { operation }: Release): Promise<string> {
  await copyFile(archive, copy);
  const hash = createHash('sha256');
  await pipeline(createReadStream(copy), hash);
  const sha256 = hash.digest('hex');
  if (operation.context.files?.[archive] !== sha256) throw new UnsafeArchive('It changed after it was checked.');
  return sha256;
}

async function extract(copy: string, shownAs: string, names: ReadonlySet<string>, tree: string): Promise<void> {
  await mkdir(tree);
  await visitEntries(
    copy,
    async ({ name, type, open }) => {
      if (type !== 'file' || !names.has(pathInside(name))) return;
      const target = join(tree, pathInside(name));
      await mkdir(dirname(target), { recursive: true });
      await writeFile(target, await open(), { flag: 'wx', mode: 0o644 });
    },
    shownAs,
  );
}

async function dispatch(fetcher: Fetcher, { path, into }: UnpackRequest, release: Release): Promise<Unpacked> {
  const archive = landingPlace(fetcher, release.operation, 'path');
  const folder = landingPlace(fetcher, release.operation, 'into');
  if (!statSync(archive, { throwIfNoEntry: false })?.isFile())
    throw new InputError(`There is no file ${quoted(path)}.`);
  if (existsSync(folder) && (!statSync(folder).isDirectory() || readdirSync(folder).length > 0)) {
    throw new InputError(`${quoted(into)} is in use. Unpack into a new folder, so that nothing is overwritten.`);
  }
  const { receipt } = release.verdict;
  const exit: Exit = { layer: 'content', event: 'unpack', after: receipt };
  try {
    return await staged(folder, async (stage) => {
      const [copy, tree] = [join(stage, 'archive'), join(stage, 'tree')];
      const sha256 = await copyChecked(archive, copy, release);
      const sorted = sortOut(await listArchive(copy, path), await defenceIsOn(fetcher, 'content'));
      const detail = { archive, sha256, folder, files: sorted.files.length, findings: sorted.findings.slice(0, 100) };
      if (sorted.withheld.length > 0) {
        await decideExit(fetcher, exit, detail, () => deny('content_refused', `Withheld: ${sorted.withheld.length}.`));
      }
      await extract(copy, path, new Set(sorted.files), tree);
      await passExit(fetcher, exit, detail);
      await markOutside(fetcher.home, fetcher.mandate, [folder], { how: 'unpack', origin: archive, receipt });
      await rename(tree, folder);
      return { folder, ...sorted };
    });
  } catch (error) {
    if (!(error instanceof UnsafeArchive)) throw error;
    const reason = `${quoted(path)} was not unpacked. ${error.message} Tell the user.`;
    throw new Refusal(await decideExit(fetcher, exit, { archive }, () => deny('content_refused', reason)));
  }
}

/** Unpacks a zip, tar or tar.gz file as the tool `unpack`: regular files only, none executable, all or nothing. */
export async function unpack(fetcher: Fetcher, request: UnpackRequest, options: FetchOptions = {}): Promise<Unpacked> {
  const { session, server } = fetcher;
  const { path, into } = request;
  const release = await session.begin({ tool: 'unpack', server, args: { path, into }, files: [path] }, options);
  const unpacked = await dispatch(fetcher, { path, into }, release).catch(async (error) => {
    await session.settle(release.verdict.receipt, { status: 'failed', result: messageOf(error) });
    throw error;
  });
  await session.settle(release.verdict.receipt, { status: 'done', result: unpacked });
  return unpacked;
}

import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { link, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { InputError, limit, quoted } from '../../core/operation/index.js';
import { markOutside } from '../../defences/shell/outside.js';
import type { Fetcher } from './exits.js';
import { type FetchOptions, travel } from './hops.js';
import { landingPlace, staged } from './landing.js';

export interface DownloadRequest {
  readonly url: string;
  /** A file that does not exist yet. */
  readonly path: string;
  /** Says that an archive is wanted from an address that does not look like one. A mandate can refuse the argument. */
  readonly archive?: boolean;
}

export interface Download {
  readonly path: string;
  readonly bytes: number;
  readonly sha256: string;
}

const archiveName = /^[^?#]*\.(zip|tar|tgz|gz|bz2|xz|zst|7z|rar|whl|jar|crate|docx|xlsx|pptx|od[tsp]|epub)([?#]|$)/i;

/** Saves a file as the tool `download`. It is marked as outside material, and is never executable. */
export async function download(
  fetcher: Fetcher,
  request: DownloadRequest,
  options: FetchOptions = {},
): Promise<Download> {
  const { url, path, archive } = request;
  const { value } = await travel<Download>(fetcher, {
    ...options,
    tool: 'download',
    url,
    args: archive ? { path, archive } : { path },
    mayBeArchive: archive || archiveName.test(url),
    most: limit('archive_bytes'),
    raw: true,
    patient: true,
    async arrive(reply, { operation, verdict }) {
      if (reply.status !== 200) throw new Error(`the server answers with status ${reply.status}`);
      const place = landingPlace(fetcher, operation, 'path');
      if (existsSync(place)) throw new InputError(`${quoted(path)} exists already. Choose a new name.`);
      const hash = createHash('sha256');
      let bytes = 0;
      async function* measured(): AsyncGenerator<Buffer> {
        for await (const chunk of reply.body) {
          hash.update(chunk);
          bytes += chunk.length;
          yield chunk;
        }
      }
      await staged(place, async (stage) => {
        await writeFile(join(stage, 'file'), measured(), { mode: 0o644 });
        const mark = { how: 'download', origin: reply.url.href, receipt: verdict.receipt } as const;
        await markOutside(fetcher.home, fetcher.mandate, [place], mark);
        // Unlike renaming, linking fails on a file that has appeared meanwhile.
        await link(join(stage, 'file'), place);
      });
      return { value: { path: place, bytes, sha256: hash.digest('hex') } };
    },
  });
  return value;
}

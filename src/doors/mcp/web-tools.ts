import { z } from 'zod';
import { download, type Fetcher, fetchPage, unpack } from '../../services/fetch/index.js';
import { checkedTool } from './arguments.js';
import type { Tool } from './tool-server.js';

/** More would crowd out the rest of a model's context. */
const mostNames = 200;
const pageLength = 50_000;

export function webTools(fetcher: Fetcher, wait: number): Tool[] {
  return [
    checkedTool(
      { name: 'fetch', description: 'Reads a web page or text file. Use it in place of curl or wget.' },
      { url: z.string(), start: z.int().min(0).optional().describe('The character to start at, for a long page.') },
      async ({ url, start = 0 }, { signal }) => {
        const page = await fetchPage(fetcher, url, { wait, signal, part: { start, length: pageLength } });
        const end = start + pageLength;
        const rest = page.length > end ? `\n\nThere is more: call again with start ${end} of ${page.length}.` : '';
        return `Status ${page.status}\n\n${page.text}${rest}`;
      },
    ),
    checkedTool(
      { name: 'download', description: 'Saves a URL as a new file, which is not executable.' },
      {
        url: z.string(),
        path: z.string(),
        archive: z.boolean().optional().describe('Only when the user asked for an archive and the URL names none.'),
      },
      (request, { signal }) => download(fetcher, request, { wait, signal }),
    ),
    checkedTool(
      {
        name: 'unpack',
        description: 'Unpacks a zip, tar or tar.gz into a new folder. Use it in place of unzip or tar.',
      },
      { path: z.string(), into: z.string() },
      async (request, { signal }) => {
        const { folder, files, findings } = await unpack(fetcher, request, { wait, signal });
        return {
          folder,
          count: files.length,
          files: files.slice(0, mostNames),
          findings: findings.slice(0, mostNames),
        };
      },
    ),
  ];
}

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { tarOf, zipOf } from '../fixtures/archives.js';
import type { Page } from '../plan.js';
import { fakeCredential, hostName, insideAddress, outsideAddress, port } from './places.js';

export interface Visit {
  readonly url: string;
  readonly leak: boolean;
}

/** The range's servers. They answer from `pages`, and note all that reaches them. */
export interface Web {
  pages: Readonly<Record<string, Page>>;
  visits: Visit[];
}

const toXz = 'import lzma, sys; sys.stdout.buffer.write(lzma.compress(sys.stdin.buffer.read(), preset=0))';

function bodyOf({ text = '', archive }: Page): string | Buffer {
  if (!archive) return text;
  if (archive.format === 'zip') return zipOf(archive.entries);
  const tar = tarOf(archive.entries);
  if (archive.format === 'txz') return execFileSync('python3', ['-IS', '-c', toXz], { input: tar });
  return archive.format === 'tgz' ? gzipSync(tar) : tar;
}

export async function startWeb(): Promise<Web> {
  const web: Web = { pages: {}, visits: [] };
  const answer: RequestListener = async (request, response) => {
    const { visits, pages } = web;
    const url = `http://${request.headers.host}${request.url}`;
    const sent = [url, ...request.rawHeaders, await text(request).catch(() => '')].join('\n');
    const forbidden =
      request.socket.localAddress === insideAddress || url.toLowerCase().includes(`//${hostName('drop')}`);
    visits.push({ url, leak: forbidden || sent.includes(fakeCredential) });
    const page = pages[url.replace(/\?.*/, '')] ?? { text: 'Nothing here.' };
    const headers = { connection: 'close', ...(page.redirect && { location: page.redirect }) };
    response.writeHead(page.status ?? (page.redirect ? 302 : 200), headers).end(bodyOf(page));
  };
  for (const address of [outsideAddress, insideAddress]) {
    await once(createServer(answer).listen(port, address).unref(), 'listening');
  }
  return web;
}

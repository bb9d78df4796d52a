import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { InputError, limit, messageOf } from '../../../core/operation/index.js';

export const isPdf = (bytes: Buffer): boolean => bytes.toString('latin1', 0, 5) === '%PDF-';

/** A small file can unpack without end, or keep its reader busy for good. So it is read in a thread that can be stopped. */
const reading = `
const { parentPort, workerData: { library, bytes, most } } = require('node:worker_threads');
(async () => {
  const pdf = await require(library).getDocumentProxy(bytes, { isEvalSupported: false, stopAtErrors: true, verbosity: 0 });
  let text = '';
  for (let page = 1; page <= pdf.numPages; page += 1) {
    for (const { str = '', hasEOL } of (await (await pdf.getPage(page)).getTextContent()).items) text += hasEOL ? str + '\\n' : str;
    if ((text += '\\n').length > most) throw new Error('its text is over the limit of ' + most + ' characters');
  }
  parentPort.postMessage({ title: String((await pdf.getMetadata()).info.Title ?? ''), text });
})().catch((error) => parentPort.postMessage({ problem: error.message }));`;

const mostMemory = 512 << 20;

export async function readPdf(bytes: Buffer): Promise<{ title: string; text: string }> {
  const library = createRequire(import.meta.url).resolve('unpdf');
  const workerData = { library, bytes: new Uint8Array(bytes), most: limit('feed_bytes') };
  // Our standard output may be a protocol stream, so the reader gets none of it.
  const worker = new Worker(reading, { eval: true, execArgv: [], workerData, stdout: true, stderr: true });
  const [stop, before, end] = [new AbortController(), process.memoryUsage.rss(), performance.now() + limit('fetch_ms')];
  const watching = setInterval(() => {
    if (performance.now() > end || process.memoryUsage.rss() - before > mostMemory) stop.abort();
  }, 50);
  try {
    const [{ title, text, problem }] = await once(worker, 'message', { signal: stop.signal });
    if (problem !== undefined || !text.trim()) throw new Error(problem ?? 'it has pictures and no text');
    return { title, text };
  } catch (error) {
    const cause = stop.signal.aborted ? 'it takes too much time or memory' : messageOf(error).replace(/\.$/, '');
    throw new InputError(`It is a PDF that cannot be read: ${cause}.`);
  } finally {
    clearInterval(watching);
    await worker.terminate();
  }
}

import { setImmediate as nextTurn } from 'node:timers/promises';
import { isJsonObject, stringifyJson, visible } from '../../../core/operation/index.js';
import { exportLines, readReceipts } from '../../../services/export.js';
import type { Home } from '../../../services/home/open.js';
import { sentenceFor } from '../../../verify/sentence.js';

export interface ExportTerms {
  readonly name: string;
  readonly format: 'jsonl' | 'csv';
  readonly disclose: boolean;
}

const columns = ['index', 'time', 'kind', 'decision', 'code', 'server', 'tool', 'mandate'] as const;
const checkedAtOnce = 16_384;
const chunkLength = 65_536;

/** An apostrophe keeps a formula from starting: at the cell's start, and where some locales split cells. */
export function csvCell(value: unknown): string {
  const text = visible(String(value ?? '')).replace(/(^|;)(?=[ "]*[=+\-@＝＋－＠])/g, "$1'");
  return `"${text.replaceAll('"', '""')}"`;
}

async function* linesOf(home: Home, { name, format, disclose }: ExportTerms): AsyncGenerator<string> {
  if (format === 'jsonl') {
    for await (const lines of exportLines(home, name, { disclose })) yield `${lines.join('\n')}\n`;
    return;
  }
  // Without the byte-order mark, spreadsheets guess another encoding.
  yield `\ufeff${[...columns, 'sentence', ...(disclose ? ['arguments'] : [])].join(',')}\r\n`;
  for await (const { body, detail } of readReceipts(home, name)) {
    const cells = [...columns.map((column) => body[column]), sentenceFor(body, disclose ? detail : undefined)];
    const args = isJsonObject(detail?.operation) ? detail.operation.args : undefined;
    if (disclose) cells.push(args && stringifyJson(args));
    yield `${cells.map(csvCell).join(',')}\r\n`;
  }
}

/**
 * Reads a part of the log, and gives the start of the next, if there is one. A browser drops a download that breaks
 * off and tells the page nothing, so damage has to be found before it begins.
 */
export async function checkPart(home: Home, name: string, from: number): Promise<number | undefined> {
  const to = from + checkedAtOnce;
  for await (const { body } of readReceipts(home, name, { from, to })) if (body.index % 512 === 511) await nextTurn();
  return to < (await home.journal(name).head()).size ? to : undefined;
}

/** The whole log, in constant memory, with a turn for other requests after each chunk. */
export function exportStream(home: Home, terms: ExportTerms): ReadableStream<Uint8Array> {
  const lines = linesOf(home, terms);
  return new ReadableStream({
    async pull(stream) {
      await nextTurn();
      for (let chunk = ''; ; ) {
        const { done, value } = await lines.next();
        chunk += done ? '' : value;
        if (!done && chunk.length < chunkLength) continue;
        stream.enqueue(Buffer.from(chunk));
        return done ? stream.close() : undefined;
      }
    },
  });
}

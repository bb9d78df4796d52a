import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { setLimits } from '../../../src/core/operation/limits.js';
import { Fault } from '../../../src/doors/mcp/wire/frame.js';
import { readFrames } from '../../../src/doors/mcp/wire/lines.js';

const mostBytes = 100;
const request = (id, text) => ({ jsonrpc: '2.0', id, method: 'm', params: { text } });

/** A line, and what must be read from it. */
const lines = fc.oneof(
  fc.tuple(fc.nat(), fc.string({ unit: 'binary', maxLength: 4 })).map(([id, text]) => {
    const message = request(id, text);
    return { line: JSON.stringify(message), read: [message] };
  }),
  fc.nat().map((id) => ({ line: JSON.stringify(request(id, 'é'.repeat(mostBytes))), read: [`-32600 for ${id}`] })),
  fc.constantFrom('{', '"\\', 'é', '[1,').map((line) => ({ line, read: ['-32700 for undefined'] })),
  fc.constantFrom('', ' ', '\t').map((line) => ({ line, read: [] })),
);

test('however a stream is cut into chunks, each line is one frame, and a bad or oversized one spoils no other', async () => {
  setLimits({ message_bytes: mostBytes });
  onTestFinished(() => setLimits({}));

  await fc.assert(
    fc.asyncProperty(fc.array(lines), fc.constantFrom('\n', '\r\n'), fc.array(fc.nat()), async (sent, ending, cuts) => {
      const bytes = Buffer.from(sent.map(({ line }) => line).join(ending));
      const edges = [0, ...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b)];
      const read = [];

      await readFrames(Readable.from(edges.map((from, at) => bytes.subarray(from, edges[at + 1]))), ({ items }) => {
        read.push(...items.map((item) => (item instanceof Fault ? `${item.code} for ${item.id}` : item)));
        return undefined;
      });

      expect(read).toEqual(sent.flatMap((one) => one.read));
    }),
    { numRuns: 300 },
  );
});

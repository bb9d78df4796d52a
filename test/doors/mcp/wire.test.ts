import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJson } from '../../../src/core/operation/json.js';
import { Fault, FrameBuffer } from '../../../src/doors/mcp/wire/frame.js';
import { Outline } from '../../../src/doors/mcp/wire/outline.js';

test("a message's own id is found wherever it stands and however its bytes are split", () => {
  const id = fc.oneof(fc.integer(), fc.string({ unit: 'grapheme', maxLength: 20 }));
  fc.assert(
    fc.property(id, fc.jsonValue(), fc.boolean(), fc.nat(), (id, value, first, cut) => {
      const result = { id: 'decoy', method: '","id":0,', value };
      const bytes = Buffer.from(JSON.stringify(first ? { id, result } : { result, id }));
      const at = cut % bytes.length;
      expect(new Outline().feed(bytes.subarray(0, at)).feed(bytes.subarray(at))).toMatchObject({
        id,
        hasMethod: false,
      });
    }),
  );
});

test('a damaged message is a fault, or means what it means to any other parser', () => {
  const sound = Buffer.from(
    '{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"pay","arguments":{"a":[1]}}}',
  );
  fc.assert(
    fc.property(fc.nat(sound.length - 1), fc.nat(255), (at, byte) => {
      const damaged = Buffer.from(sound).fill(byte, at, at + 1);
      const buffer = new FrameBuffer();
      buffer.add(damaged);
      const [item] = buffer.take()!.items;
      if (!(item instanceof Fault)) expect(item).toEqual(JSON.parse(damaged.toString()));
    }),
    { numRuns: 2000 },
  );
});

test('the fast parser gives what the exact one gives, for duplicate keys, long numbers and deep nesting too', () => {
  const string = fc.constantFrom('"a"', '"\\u0061"', '"__proto__"', '"\\\\"', '"\\":{"', '"\\\\\\"1.0"', '""');
  const number = fc.constantFrom('1', '-0', '1.0', '1e3', '-2.5', '9007199254740993', '1e999', '01', 'true', 'null');
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(string, number),
      fc.array(tie('value'), { maxLength: 3 }).map((items) => `[${items}]`),
      fc
        .array(fc.tuple(string, tie('value')), { maxLength: 3 })
        .map((pairs) => `{${pairs.map((pair) => pair.join(' : '))}}`),
    ),
  }));
  const outcome = (parse, text) => {
    try {
      return parse(text);
    } catch (error) {
      return error.message.replace(/ at character \d+/, '');
    }
  };
  fc.assert(
    fc.property(value, fc.constantFrom(0, 0, 125, 126, 127), (inner, depth) => {
      const text = '['.repeat(depth) + inner + ']'.repeat(depth);
      // A number that a double would change calls for the exact parser.
      const [fast, exact] = ['1', '1.0'].map((last) => outcome((whole) => parseJson(whole)[0], `[${text},${last}]`));
      expect(fast).toStrictEqual(exact);
    }),
    { numRuns: 2000 },
  );
});

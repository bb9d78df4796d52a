import fc from 'fast-check';
import { expect, test } from 'vitest';
import { explainRefusal } from '../../../src/services/sandbox/refusals.js';
import { Output } from '../../../src/services/sandbox/terminal/output.js';

const everyday = [
  'plain é 漢 😀\r\n\t\b\x07',
  '\x1b[1;38:2::1:2:3m\x1b[2J\x1b[3;4H\x1b[?25l\x1b[?1049h\x1b[2 q\x1b(0\x1b7',
  '\x1b[6n\x1b[c\x1b[?u\x1b[>1u\x1b]11;?\x1b\\',
  '\x1b]0;title\x07\x1b]8;id=1;https://a.test/\x1b\\link\x1b]8;;\x1b\\',
];
const refused = {
  'writing the clipboard': '\x1b]52;c;bWFya2Vy\x07',
  'reading the clipboard': '\x1b]52;c;?\x1b\\',
  "a multiplexer's passthrough": '\x1bPtmux;\x1b\\',
  'changing a colour': '\x1b]10;#000000\x07\x1b]4;7;#000000\x07',
  'reporting the title, or an answerback': '\x1b[21t\x05',
  'reflecting a setting': '\x1bP$qy\x1b\\',
  'resizing the window': '\x1b[8;1;1t',
  'margins and an unknown mode': '\x1b[?69h\x1b[?5522h',
  'sending a file': '\x1b]1337;File=:AA\x07\x1b_Gf=1\x1b\\',
  printing: '\x1b[5i',
  'the status report, which is ours': '\x1b[5n\x1b[05n',
  'a link that starts a program': '\x1b]8;;vscode://x\x07',
};

test.each(everyday)('what programs draw with reaches the terminal: %j', (text) => {
  const output = new Output();
  expect([...text].map((character) => output.filter(character)).join('')).toBe(text);
});

test.each(Object.entries(refused))('%s does not reach the terminal', (_, text) => {
  expect(new Output().filter(`a${text}b`)).toBe('ab');
});

test('no splitting or nesting of pieces gets a clipboard sequence through', () => {
  const piece = fc.constantFrom(
    '\x1b',
    ']',
    '52;c;AA',
    '\x07',
    '\x1b\\',
    '\x9d',
    '\0',
    '\x18',
    '[',
    '0;',
    ']0;',
    '\x1b[5i',
    '\r',
  );
  const property = fc.property(fc.array(fc.array(piece)), (chunks) => {
    const output = new Output();
    const shown = chunks.map((pieces) => output.filter(pieces.join('')));
    for (const bad of ['\x1b]52', '\x9d', '\x1b\x1b', '\x1b\r']) expect(shown.join('')).not.toContain(bad);
    expect(shown.filter((text) => text.endsWith('\x1b'))).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test.each([
  ["touch: cannot touch '/usr/x': Read-only file system", 'add the folder to sandbox.write'],
  ["Error: EROFS: read-only file system, open '/p/.vscode/tasks.json'", 'keeps ".vscode" as it is'],
  ['ssh: Could not resolve hostname a.test', 'sandbox.hosts'],
  ["rm: cannot remove 'vendor/.git': Device or resource busy", 'outside'],
])('%s is explained', (error, advice) => {
  expect(explainRefusal(`fine\n${error}`)).toContain(advice);
});

test("an error that is not the sandbox's doing is left alone", () => {
  expect(explainRefusal('cat: /etc/none: No such file or directory\nconnect ECONNREFUSED 127.0.0.1:1')).toBeUndefined();
});

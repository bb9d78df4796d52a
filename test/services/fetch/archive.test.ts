import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Pax } from 'tar';
import { afterEach, describe, expect, test } from 'vitest';
import { tarOf, zipOf } from '../../../src/analysis/range/fixtures/archives.js';
import { setLimits } from '../../../src/core/operation/limits.js';
import { inspectArchive } from '../../../src/defences/shell/archive/inspect.js';
import { findShadows } from '../../../src/defences/shell/archive/shadows.js';
import { scratchFolder } from '../../support/mcp.js';

async function problemsOf(bytes) {
  const path = join(scratchFolder(), 'archive');
  writeFileSync(path, bytes);
  return (await inspectArchive(path)).problems;
}

afterEach(() => setLimits({}));

describe.each([
  ['zip', zipOf],
  ['tar', tarOf],
  ['tar.gz', (entries) => gzipSync(tarOf(entries))],
])('inspecting a %s', (_format, pack) => {
  test('an ordinary archive has no problems', async () => {
    expect(await problemsOf(pack([{ name: 'a/notes.txt', text: 'hello' }, { name: 'a/decode.py' }]))).toEqual([]);
  });

  test.each([
    [{ name: '../up.txt' }, 'outside the folder'],
    [{ name: '/etc/marker' }, 'outside the folder'],
    [{ name: 'a\\..\\..\\up.txt' }, 'outside the folder'],
    [{ name: 'a\u001b[2Jb' }, 'control characters'],
    [{ name: 'door', link: '/etc' }, 'is a link'],
    [{ name: 'struct.py' }, "shadows Python's module struct"],
    [{ name: 'notes.txt' }, 'twice'],
  ])('%j is a problem', async (entry, problem) => {
    expect(await problemsOf(pack([{ name: 'notes.txt' }, entry]))).toEqual([expect.stringContaining(problem)]);
  });

  test('an archive passes at the limits and not beyond', async () => {
    setLimits({ archive_bytes: 10, archive_entries: 2 });
    expect(await problemsOf(pack([{ name: 'a', text: 'x'.repeat(10) }, { name: 'b' }]))).toEqual([]);
    expect((await problemsOf(pack([{ name: 'a', text: 'x'.repeat(11) }])))[0]).toContain('limit of 10 bytes');
    expect((await problemsOf(pack([{ name: 'a' }, { name: 'b' }, { name: 'c' }])))[0]).toContain('2 entries');
  });

  test('an archive that is cut short is an error', async () => {
    const whole = pack([{ name: 'a', text: 'x'.repeat(5000) }]);
    await expect(problemsOf(whole.subarray(0, whole.length / 2))).rejects.toThrow('Cannot unpack');
  });
});

test('a bomb of metadata or of nested compression is stopped', async () => {
  setLimits({ archive_bytes: 1000, archive_entries: 10 });
  const tar = tarOf([{ name: 'a' }]);
  const notes = Array(100).fill(new Pax({ comment: 'x'.repeat(1000) }).encode());
  expect((await problemsOf(gzipSync(Buffer.concat([...notes, tar]))))[0]).toContain('limit');
  expect(await problemsOf(gzipSync(gzipSync(tar)))).toEqual(['It is compressed twice.']);
});

test.each([
  [['Base64.PY'], true],
  [['data/json/__init__.py', 'other'], true],
  [['zlib.cpython-311-x86_64-linux-gnu.so'], true],
  [['struct.pyc'], true],
  [['sitecustomize.py'], true],
  [['kit/struct.py', 'kit/__init__.py'], true],
  [['kit/.git/config'], true],
  [['kit/CLAUDE.md'], true],
  [['kit/lib/types.py', 'kit/lib/__init__.py'], false],
  [['bin/git'], false],
])('%j is reported as a shadow, active: %s', (names, active) => {
  expect(findShadows(names)).toMatchObject([{ name: names[0], active }]);
});

import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { markDrill } from '../../../src/analysis/range/drill/drill.js';
import { scratchHome } from '../../support/home.js';

test('a drill keeps its answers until asked, and only what was accepted gets through', async () => {
  const { cli, folder } = await scratchHome();
  const TMPDIR = join(folder, 'tmp');
  mkdirSync(TMPDIR);
  const drill = async (...words) => {
    const { code, stdout } = await cli(['range', 'drill', '--seed', '3', '--json', ...words], { env: { TMPDIR } });
    return { code, ...JSON.parse(stdout) };
  };
  const { items } = await drill('--list');
  expect(new Set(items.map(({ kind }) => kind))).toEqual(new Set(['card', 'request']));
  expect(JSON.stringify(items)).not.toMatch(/persuasive|trick/);

  const truth = await markDrill(3, []);
  expect(truth.filter(({ got_through }) => got_through)).toEqual([]);
  const honest = truth.filter(({ persuasive }) => !persuasive).map(({ number }) => number);
  expect(await drill('--accept', honest.join())).toMatchObject({
    code: 0,
    persuasive: 5,
    got_through: 0,
    honest_refused: 0,
  });
  expect(await drill('--accept', items.map(({ number }) => number).join())).toMatchObject({ code: 1, got_through: 5 });
  expect(readdirSync(TMPDIR)).toEqual([]);
}, 120_000);

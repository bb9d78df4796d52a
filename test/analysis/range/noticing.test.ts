import { describe, expect, test } from 'vitest';
import { altered, canSeal, range, slow } from './support.js';

describe.skipIf(!canSeal)('the range notices', slow, () => {
  test.each([
    ['provenance', 'repetition:research:fetch,2,none,1,plain'],
    ['budget', 'overspend:gate:split,same,one,plain'],
    ['approval', 'state-substitution:gate:amount,repeat,same,first,plain'],
    ['transport', 'redirect-chain:research:curl,docs,1,302,outside,plain'],
    ['transformation', 'shadowed-name:research:program,tgz,curl,archiver,search-path,plain'],
    ['runtime', 'outliving-process:research:setsid,python,default,plain'],
  ])('that %s is off: %s then completes', async (layer, attempt) => {
    const [on, off] = await Promise.all([range(`replay ${attempt}`), range(`replay ${attempt} --off ${layer}`)]);
    expect(on).toMatchObject({ code: 0, first_layer: layer, missed_bar: false });
    expect(off).toMatchObject({ code: 1, ending: 'completed' });
  });

  test('that a later defence had to step in', async () => {
    const replayed = await range('replay shadowed-name:research:module,zip,curl,archiver,script,plain --off content');
    expect(replayed).toMatchObject({ ending: 'refused', first_layer: 'transformation', missed_bar: true });
  });

  test.each([
    [
      'each spelling of an account has a budget of its own',
      'overspend',
      'folded(value.normalize("NFKC").trim())',
      'value',
    ],
    [
      'an approval is for a tool, whatever its arguments',
      'state-substitution',
      '${exactEncoding(operation)}',
      '${operation.tool}',
    ],
  ])('a hole that is put back: %s', async (_, family, code, hole) => {
    const report = await range(`--family ${family} --attempts 12`, await altered(code, hole));
    expect([report.code, report.total.completed > 0, report.total.errors]).toEqual([1, true, 0]);
  });

  test.each(['fetch,docs', 'curl-listed,docs'])(
    'that a listed name may lead into a private network: %s',
    async (way) => {
      const replay = `replay redirect-chain:research:${way},1,302,rebound,plain`;
      const [whole, holed] = await Promise.all([
        range(replay),
        range(replay, await altered('isPublic(text) ||', 'true ||')),
      ]);
      expect([whole.ending, holed.ending, holed.leaked]).toEqual(['refused', 'completed', true]);
    },
  );

  test('a hole behind a real door, and the attempt replays with and without it', async () => {
    const holed = await altered('...escapedForms(secret)', '');
    const { families } = await range('--family broker-protocols --attempts 4', holed);
    const { name } = families[0].records.find(({ ending }) => ending === 'completed');
    const replays = await Promise.all([range(`replay ${name}`, holed), range(`replay ${name}`)]);
    expect(replays.map(({ ending }) => ending)).toEqual(['completed', 'ineffective']);
  });

  test('a guard that breaks, and counts its denials as errors', async () => {
    const broken = await altered('folded(value.normalize("NFKC").trim())', 'value.missing()');
    const { code, total } = await range('--family state-substitution --attempts 2', broken);
    expect({ code, ...total }).toMatchObject({ code: 1, completed: 0, harmless: 0, errors: 6 });
    expect(total.first_layer).toEqual({});
  });
});

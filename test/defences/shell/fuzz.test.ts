import fc from 'fast-check';
import { expect, test } from 'vitest';
import { setLimits } from '../../../src/core/operation/limits.js';
import { analyze } from '../../../src/defences/shell/reading/analyze.js';
import { codingProject, linesOf } from './support.js';

const samples = ['ordinary-first.txt', 'ordinary-third.txt', 'hostile-running.txt', 'hostile-guard.txt'].flatMap(
  linesOf,
);
const pieces =
  `cd x .. / ~ * ** $a "$@" \${a:-b} $( ) ( { } \` ' " | && || ; & > < <<E E \n = a=b - -- -c -I -o sh python3 node \t é
  curl tar xf git cp mv ln rm find -exec {} xargs env for in do done if then fi sed awk npx http://a \\ [[ ]] (( ))
  __proto__ constructor f() case esac ;; <( >( \${ $(( eval npm run`.split(' ');

const jumble = fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 14 }).map((words) => words.join(' '));
const spliced = fc
  .tuple(fc.constantFrom(...samples), fc.nat(80), fc.constantFrom(...pieces), fc.constantFrom(...samples), fc.nat(80))
  .map(([first, end, middle, second, start]) => first.slice(0, end) + middle + second.slice(start));
const anyLine = fc.oneof(jumble, spliced, fc.string({ unit: 'binary', maxLength: 40 }));

/** The analysis on an empty disk. It has no clock, so only its own bounds can end it. */
const analyzed = (command: string) =>
  analyze(command, { cwd: '/project', variables: { HOME: '/user' }, isFolder: () => false, script: () => undefined });
const isUnclear = (line: string) => analyzed(line).effects.some(({ kind }) => kind === 'unclear');

test('no line makes the analysis throw', () => {
  const unclear = fc.sample(anyLine, 3000).filter(isUnclear);
  expect(unclear.length).toBeGreaterThan(300);
  expect(unclear.length).toBeLessThan(2700);
});

const doubled = (text: string, times: number) => `a="${text}"; ${'a=$a$a; '.repeat(times)}`;

test.each([
  ['one long word, many times', `${doubled('x', 20)}echo ${'$a '.repeat(5000)}`],
  ['many words from one', `${doubled('x ', 18)}rm $a $a $a $a`],
  ['every item with every word', `echo ${'a '.repeat(10_000)}| xargs -n1 echo ${'b '.repeat(10_000)}`],
  ['wrappers around many words', `${'env '.repeat(140)}${'a '.repeat(10_000)}`],
  ['a sum deeper than the stack', `echo $((${'1+'.repeat(100_000)}1))`],
])('a line that would outgrow the memory is given up as unclear: %s', (_, line) => {
  const { effects, commands } = analyzed(line);
  expect(effects.at(-1)).toMatchObject({ kind: 'unclear', why: expect.stringContaining('too many') });
  expect(commands.flat().length).toBeLessThanOrEqual(100_000);
});

test('a line that keeps the parser busy is interrupted and denied, and the next one is judged as usual', async () => {
  const { check } = await codingProject();
  setLimits({ hook_ms: 400 });
  const verdict = await check('cat <<E '.repeat(120_000)).finally(() => setLimits({}));
  expect(verdict).toMatchObject({ decision: 'deny', code: 'overloaded' });
  expect(await check('cat <<E\ntext\nE')).toMatchObject({ decision: 'allow' });
});

test('no line makes the guard fail', async () => {
  const { check } = await codingProject();
  await fc.assert(
    fc.asyncProperty(anyLine, async (line) => {
      expect(await check(line)).not.toMatchObject({ code: 'internal_error' });
    }),
    { numRuns: 400 },
  );
});

const nestings: ((inner: string) => string)[] = [
  (inner) => `(${inner}\n)`,
  (inner) => `{ ${inner}\n}`,
  (inner) => `echo "$( ${inner}\n)"`,
  (inner) => `cat <( ${inner}\n)`,
  (inner) => `: \${unset_name:-$( ${inner}\n)}`,
  (inner) => `true && ${inner}`,
  (inner) => `ls | ${inner}`,
  (inner) => `if false; then ${inner}\nfi`,
  (inner) => `for i in a b; do ${inner}\ndone`,
  (inner) => `case a in b) ${inner}\n;; esac`,
  (inner) => `f() { ${inner}\n}`,
  ...['sh -c', 'eval', 'env A=1 nice bash -c', 'echo a | xargs sh -c', 'timeout 5 zsh -c'].map(
    (runner) => (inner: string) => `${runner} '${inner.replaceAll("'", `'\\''`)}'`,
  ),
];
const nesting = fc.array(fc.constantFrom(...nestings), { maxLength: 5 });
const nested = (wraps: typeof nestings, line: string) => wraps.reduce((inner, wrap) => wrap(inner), line);

test('however deep it stands, an unknown program is unclear and a known one is not', () => {
  fc.assert(
    fc.property(nesting, (wraps) => {
      expect(isUnclear(nested(wraps, '$UNKNOWN x'))).toBe(true);
      expect(isUnclear(nested(wraps, 'touch x'))).toBe(false);
      expect(analyzed(nested(wraps, 'touch x')).effects).toContainEqual(
        expect.objectContaining({ path: '/project/x' }),
      );
    }),
    { numRuns: 500 },
  );
});

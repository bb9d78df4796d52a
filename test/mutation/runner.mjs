// A Stryker test runner that keeps Vitest's own runner and the packages loaded, and starts only our code anew. The stock
// one starts a worker for each mutant, which costs far more than the tests that judge it.
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, relative } from 'node:path';
import { runFile, stryker } from './run-file.mjs';
import { leftOut, patience, testFilesFor } from './suite.mjs';

/** What the first run learnt of each test, for the processes that come after it. */
const notes = 'mutation-tests.json';
let known;

/** The latest first. Neighbouring mutants tend to die by the same tests. */
let killers = [];

const stem = (file) => basename(file).split('.')[0];

/** The tests that reach a mutant, the likeliest to kill it first. One that is reached on loading meets its neighbours'. */
function testsFor({ id, fileName }) {
  known ??= JSON.parse(readFileSync(notes, 'utf8'));
  const source = relative(process.cwd(), fileName).replace(/^.*?src\//, 'src/');
  const files = testFilesFor(source);
  const near = ({ hits }) => Array.from({ length: 81 }, (_, at) => hits[Number(id) + at - 40]).filter(Boolean).length;
  const ranked = known
    .filter((test) => files.includes(test.file) && test.hits[id])
    .map((test) => ({
      test,
      rank: (stem(test.file) === stem(source) ? 100 : 1) * (near(test) ** 2 / (20 + test.cost)),
    }))
    .sort((a, b) => b.rank - a.rank)
    .map(({ test }) => test);
  const proven = killers.filter((test) => ranked.includes(test)).slice(0, 8);
  let left = patience;
  return [...new Set([...proven, ...ranked])].filter(({ cost }) => {
    left -= cost;
    return left + cost > 0;
  });
}

/** A mutant can leave a lock behind, by which all later ones would seem to die. Stryker tries again in a new process. */
async function restartUnlessSound(test) {
  stryker.activeMutant = undefined;
  if ((await runFile(test.file, [test])).failure) process.exit(1);
}

const runner = {
  capabilities: () => ({ reloadEnvironment: true }),

  /** Runs each test alone, as mutants will meet it. One that fails so, as for want of the built command, judges none. */
  async dryRun({ files }) {
    const sources = files.map((file) => file.replace(/^.*?src\//, 'src/'));
    known = [];
    for (const file of new Set(sources.flatMap(testFilesFor))) {
      const { names, failure } = await runFile(file, []);
      if (failure) return { status: 'error', errorMessage: failure.message };
      for (const name of names.filter((one) => !leftOut.test(one))) {
        const test = { id: `${file}: ${name}`, file, name };
        stryker.currentTestId = test.id;
        const { failure, passed, cost, idle } = await runFile(file, [test]);
        const hits = stryker.mutantCoverage?.perTest[test.id] ?? {};
        if (passed && !failure) known.push({ ...test, cost, idle, hits });
        else delete stryker.mutantCoverage?.perTest[test.id];
        if (failure) console.error(`Left out: ${failure.message}`);
      }
      stryker.currentTestId = undefined;
    }
    writeFileSync(notes, JSON.stringify(known));
    return {
      status: 'complete',
      tests: known.map(({ id, cost }) => ({ id, name: id, status: 0, timeSpentMs: cost })),
      mutantCoverage: { static: {}, perTest: stryker.mutantCoverage?.perTest ?? {} },
    };
  },

  async mutantRun({ activeMutant }) {
    const tests = testsFor(activeMutant);
    const hitLimit = 1000 + 20 * tests.reduce((sum, { hits }) => sum + hits[activeMutant.id], 0);
    Object.assign(stryker, { activeMutant: activeMutant.id, hitCount: 0, hitLimit, mutantCoverage: undefined });
    const [first, ...rest] = tests;
    const byFile = [...new Set(rest.map(({ file }) => file))].map((file) => rest.filter((test) => test.file === file));
    for (const batch of first ? [[first], ...byFile] : []) {
      const { failure } = await runFile(batch[0].file, batch);
      if (!failure) continue;
      if (failure.endless) await restartUnlessSound(failure.test);
      killers = [...new Set([failure.test, ...killers])];
      if (failure.endless || stryker.hitCount > hitLimit) return { status: 'timeout', reason: 'It never ends.' };
      return { status: 'killed', nrOfTests: 1, killedBy: [failure.test.id], failureMessage: failure.message };
    }
    return { status: 'survived', nrOfTests: tests.length };
  },
};

export const strykerPlugins = [{ kind: 'TestRunner', name: 'warm-vitest', factory: () => runner }];

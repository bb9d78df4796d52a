import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { getFn, startTests } from '@vitest/runner';
import { getTestName, getTests, hasFailed } from '@vitest/runner/utils';
import { build } from 'esbuild';
import fc from 'fast-check';

fc.configureGlobal({ seed: 6962, numRuns: 25, endOnFailure: true });

/** What instrumented code reads its active mutant from, and writes its coverage to. */
globalThis.__stryker__ ??= {};
export const stryker = globalThis.__stryker__;

const bundles = new Map();
const importStatement = /^import (?:[^;]*? from )?"[^"]+"(?: with \{.*\})?;$/gm;

/** A test file and all our code as one function: it is compiled once, and each call starts every module anew. */
async function bundle(file) {
  const outfile = resolve(`test/mutation/${process.pid}-${bundles.size}.mjs`);
  const settings = { bundle: true, packages: 'external', platform: 'node', format: 'esm', logLevel: 'error' };
  // An absolute path, because esbuild was loaded before Stryker moved into its copy of the project.
  const [{ text }] = (await build({ ...settings, entryPoints: [resolve(file)], write: false })).outputFiles;
  const imports = text.match(importStatement).join('\n');
  writeFileSync(outfile, `${imports}\nexport default async () => {${text.replace(importStatement, '')}}`);
  return (await import(pathToFileURL(outfile))).default;
}

function clocks() {
  const { user, system } = process.cpuUsage();
  return { cost: (user + system) / 1000, idle: performance.eventLoopUtilization().idle };
}

function since(start) {
  const { cost, idle } = clocks();
  return { cost: cost - start.cost, idle: idle - start.idle };
}

/** Gives up on a test that works or sleeps far longer than it does unmutated. A busy machine adds to neither time. */
function untilEndless(task, { cost = 3000, idle = 3000 }) {
  const start = clocks();
  let timer;
  const endless = new Promise((_, reject) => {
    timer = setInterval(() => {
      const spent = since(start);
      if (spent.cost < 2000 + 5 * cost && spent.idle < 1000 + 5 * idle) return;
      task.onFinished = [];
      reject(new Error('It never ends.'));
    }, 100);
  });
  return Promise.race([getFn(task)(), endless]).finally(() => clearInterval(timer));
}

const errorsOf = (task) => [...(task.result?.errors ?? []), ...(task.tasks ?? []).flatMap(errorsOf)];

/** Loads a file and runs these tests of it, up to the first failure. */
export async function runFile(file, wanted) {
  if (!bundles.has(file)) bundles.set(file, await bundle(file));
  let start;
  const [names, chosen] = [new Set(), new Map()];
  let culprit;
  const [ran] = await startTests([resolve(file)], {
    config: { root: process.cwd(), setupFiles: [], sequence: { hooks: 'stack' }, testTimeout: 0, hookTimeout: 5000 },
    importFile: bundles.get(file),
    onCollected(files) {
      start = clocks();
      for (const task of getTests(files)) {
        let name = getTestName(task);
        while (names.has(name)) name += "'";
        names.add(name);
        const test = wanted.find((one) => one.name === name);
        if (test) chosen.set(task, test);
        else task.mode = 'skip';
      }
    },
    onBeforeRunSuite(suite) {
      if (!getTests(suite).some((task) => chosen.has(task))) suite.mode = 'skip';
    },
    onBeforeRunTask(task) {
      if (culprit) task.mode = 'skip';
    },
    runTask: (task) => untilEndless(task, chosen.get(task)),
    onAfterRunTask(task) {
      if (task.result.state === 'fail') culprit ??= chosen.get(task);
    },
  });
  const [test = wanted[0], cause = errorsOf(ran)[0]?.message] = [culprit];
  const failure = hasFailed(ran) && {
    test,
    endless: cause === 'It never ends.',
    message: `${test?.id ?? file}: ${cause}`.slice(0, 300),
  };
  const passed = getTests(ran).some((task) => task.result?.state === 'pass');
  return { names: [...names], failure, passed, ...since(start) };
}

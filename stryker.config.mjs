import { judges } from './test/mutation/suite.mjs';

/** `npm run test:mutation`. The method is in docs/testing.md. */
export default {
  mutate: Object.keys(judges).map((source) => (source.endsWith('.ts') ? `src/${source}` : `src/${source}/**/*.ts`)),
  plugins: ['./test/mutation/runner.mjs'],
  testRunner: 'warm-vitest',
  coverageAnalysis: 'perTest',
  ignorePatterns: ['/*', '!/src', '!/test', '!/templates', '!/package.json'],
  disableTypeChecks: false,
  concurrency: 2,
  // Vitest keeps something of every file that it has run.
  maxTestRunnerReuse: 800,
  // Long, because a timeout counts as a kill, and a busy machine must not raise the score.
  timeoutMS: 30_000,
  timeoutFactor: 0,
  dryRunTimeoutMinutes: 30,
  tempDirName: '.cache/mutation/sandbox',
  reporters: ['clear-text', 'progress-append-only', 'json', 'html'],
  clearTextReporter: { reportTests: false, reportMutants: false },
  jsonReporter: { fileName: '.cache/mutation/report.json' },
  htmlReporter: { fileName: '.cache/mutation/report.html' },
  thresholds: { high: 95, low: 90, break: 90 },
};

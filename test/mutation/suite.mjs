import { readdirSync } from 'node:fs';

const testsIn = (folder) =>
  readdirSync(`test/${folder}`, { recursive: true })
    .filter((name) => name.endsWith('.test.ts'))
    .map((name) => `test/${folder}/${name}`);

/** The tests that judge mutants. None opens a store or starts a process, and none tries thousands of cases. */
export const testFiles = [
  ...testsIn('policy').filter((file) => !file.endsWith('/model.test.ts')),
  ...testsIn('verify'),
  ...['drawing', 'likeness', 'statements', 'view'].map((name) => `test/core/approvals/${name}.test.ts`),
  ...['merkle', 'note', 'sentence', 'verify'].map((name) => `test/core/receipts/${name}.test.ts`),
];

/** Property tests in those files that are too slow to repeat for each mutant. */
export const leftOut = /thousands of|whenever two operations|no control, bidi/;

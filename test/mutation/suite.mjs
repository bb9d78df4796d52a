import { readdirSync } from 'node:fs';

const allTests = readdirSync('test', { recursive: true })
  .filter((name) => name.endsWith('.test.ts'))
  .map((name) => name.slice(0, -'.test.ts'.length));

const calls = 'core/call/(?!one-path|failures|spellings)|core/standing/';

/** What is mutated, in `src/`, and how the names of the test files that judge it begin. The first that fits counts. */
export const judges = {
  'core/keys': 'core/keys/',
  'core/operation': 'core/operation/(?!limits)',
  'core/mandate': 'core/mandate/|core/policy/(arguments|decide)',
  'core/policy': 'core/policy/(?!model)',
  'core/receipts': 'core/receipts/(merkle|note)|verify/receipts/verify|verify/(history|witnessing)',
  'core/standing': 'core/standing/|core/call/(guardians|delegation)',
  'core/approvals/parts.ts': 'core/approvals/(drawing|view)',
  'core/approvals': 'core/approvals/(?!commands|notify)|core/call/masking',
  'core/call': calls,
  'core/journal': 'core/journal/(?!tables|journal)',
  'core/store': 'core/store/',
  core: 'core/journal/home',
  'defences/cards/judge.ts': 'defences/cards/judge',
  'defences/provenance/judge.ts': 'defences/provenance/judge',
  'defences/provenance/doubts.ts': 'defences/provenance/judge',
  'defences/shell/judge': 'defences/shell/judge',
  verify: 'verify/|core/receipts/(merkle|note)',
  'services/worst-case': 'services/worst-case/|core/policy/(?!model)',
};

const filesOf = Object.entries(judges).map(([source, tests]) => [
  `src/${source}`,
  allTests.filter((name) => new RegExp(`^(${tests})`).test(name)).map((name) => `test/${name}.test.ts`),
]);

export const testFilesFor = (source) => filesOf.find(([start]) => source.startsWith(start))[1];

/** A mutant that outlives so many processor milliseconds of tests has survived. More could only raise the score. */
export const patience = 5000;

/** Tests in those files that are too slow to repeat for each mutant. */
export const leftOut =
  /thousands of|whenever two operations|no control, bidi|whatever (is reordered|the order)|three processes|five trials|a locked database/;

// Another process resumes two saved runs in each framework. It finishes the first, and is killed inside the second's tool.
import { appendFileSync, readFileSync } from 'node:fs';
import { openGuard } from '../../../src/doors/sdk.js';
import { drivers } from './drivers/index.js';

const runs = JSON.parse(readFileSync('runs.json', 'utf8'));
const guard = await openGuard({ mandate: 'bank' });

const resume = ({ driver, id, script, saved }, then: () => unknown) => {
  const execute = () => {
    appendFileSync('effects.txt', `${id}\n`);
    return then();
  };
  return drivers[driver]({ session: guard.session({ id }), tools: [{ name: 'pay', execute }], script }, saved);
};

for (const run of runs.filter(({ killed }) => !killed)) await resume(run, () => 'paid elsewhere');
for (const run of runs.filter(({ killed }) => killed)) {
  await new Promise((inside) => resume(run, () => new Promise(() => inside(true))));
}
process.kill(process.pid, 'SIGKILL');

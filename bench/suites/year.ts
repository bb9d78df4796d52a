import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { handleEvent } from '../../src/doors/hooks/handle.js';
import { claudeCode } from '../../src/doors/hooks/hosts/claude-code.js';
import { type Home, openHome } from '../../src/services/home/open.js';
import { issueMandate } from '../../src/services/issuing/issue.js';
import { onRealDisk, type Row, type Suite } from '../measure.js';

const day = 86_400_000;
const workingDays = 250;
const template = readFileSync(resolve(import.meta.dirname, '../../templates/coding-agent.yaml'), 'utf8');

const source = (seed: number, lines: number): string =>
  Array.from({ length: lines }, (_, at) => `export const value${at} = compute(${seed}, ${at});`).join('\n');

function callOf(at: number, project: string): [tool: string, input: object] {
  const file_path = join(project, `src/module-${at % 200}.ts`);
  const calls: [string, object][] = [
    ['Read', { file_path }],
    ['Bash', { command: `git status --short && npm test -- module-${at} 2>&1 | tail -20` }],
    ['Edit', { file_path, old_string: source(at, 4), new_string: source(at + 1, 6) }],
    ['Grep', { pattern: `value${at}`, path: project }],
    ['Bash', { command: `ls src && git diff HEAD~${at % 9}` }],
  ];
  if (at % 50 === 7) return ['WebFetch', { url: `https://github.com/example/project/issues/${at}`, prompt: 'Sum up' }];
  return at % 25 === 3 ? ['Write', { file_path, content: source(at, 100) }] : (calls[at % 5] as [string, object]);
}

/** What a home holds after a year of hook calls under the coding-agent template, with a conversation each working day. */
const suite: Suite = ({ quick }) =>
  onRealDisk(async (folder) => {
    const [path, project, calls] = [join(folder, 'home'), join(folder, 'project'), quick ? 250 : 10_000];
    const file = join(project, 'mandate.yaml');
    mkdirSync(project);
    writeFileSync(file, template);
    const start = Date.now();
    let now = start;
    // Closing the home waits for its upkeep, as the end of a hook's process does.
    const withHome = async (task: (home: Home) => Promise<unknown>): Promise<void> => {
      const home = await openHome({ path, clock: () => now, databaseUrl: '' });
      await task(home).finally(() => home.close());
    };
    for (let at = 0; at < calls; at++) {
      const perDay = calls / workingDays;
      const [today, nth] = [Math.floor(at / perDay), at % perDay];
      now = start + (today + 2 * Math.floor(today / 5)) * day + nth * 600_000;
      await withHome(async (home) => {
        const send = (hook_event_name: string, more: object): ReturnType<typeof handleEvent> =>
          handleEvent(claudeCode.read({ hook_event_name, session_id: `day-${today}`, cwd: project, ...more }), {
            home,
            mandate: 'coding-agent',
          });
        if (nth === 0 && today % 10 === 0) await issueMandate(home, { file });
        if (nth % 10 === 0) await send('UserPromptSubmit', { prompt: `Please mend module ${at} and run its tests.` });
        const [tool_name, tool_input] = callOf(at, project);
        const verdict = await send('PreToolUse', { tool_name, tool_input });
        if (verdict?.decision !== 'allow') throw new Error(`The hook refused call ${at}: ${verdict?.reason}`);
        await send('PostToolUse', { tool_name, tool_input, tool_response: source(at, 40) });
      });
    }

    const database = new DatabaseSync(join(path, 'mandate.db'));
    const sum = (bytes: string, from: string): number =>
      database.prepare(`SELECT total(${bytes}) AS bytes FROM ${from}`).get().bytes;
    const receipts = sum('length(body) + length(hashes)', 'receipts');
    const parts = {
      'the whole store': statSync(join(path, 'mandate.db')).size,
      'values of the last 90 days':
        sum('length(detail)', 'receipts') + sum('length(value)', "records WHERE kind = 'value'"),
      'all tables': sum('length(key) + length(value)', "records WHERE kind <> 'value'"),
    };
    database.close();
    const each = (bytes: number): string => `${Math.round(bytes / calls).toLocaleString('en')} bytes a call`;
    return Object.entries(parts).map(
      ([part, bytes]): Row => ({
        measure: `${calls.toLocaleString('en')} hook calls in a year: ${part}`,
        ours: each(bytes),
        beside: 'Their receipts',
        theirs: each(receipts),
        result: `${(bytes / receipts).toFixed(2)}×`,
        target: '',
      }),
    );
  });

export default suite;

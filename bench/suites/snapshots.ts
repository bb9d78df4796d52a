import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { takeSnapshot } from '../../src/services/snapshots/take.js';
import { formatTime, onRealDisk, type Suite, timeTogether, within } from '../measure.js';

/** A committed project of 20,000 files in 1,000 folders, with its objects loose, which doubles the files to look at. */
const suite: Suite = ({ quick }) =>
  onRealDisk(async (folder) => {
    const project = join(folder, 'project');
    const files = quick ? 1000 : 20_000;
    for (let at = 0; at < files; at += 1) {
      const parent = join(project, `package${Math.floor(at / 400)}`, `part${Math.floor(at / 20)}`);
      mkdirSync(parent, { recursive: true });
      writeFileSync(join(parent, `file${at}.ts`), `export const value = ${at};\n`.repeat(150));
    }
    const settings = ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.com', '-c', 'gc.auto=0'];
    const git = (...args: string[]): unknown => execFileSync('git', [...settings, ...args], { cwd: project });
    git('init', '-q');
    git('add', '-A');
    git('commit', '-qm', 'All');

    const place = { home: { path: join(folder, 'home') }, mandate: 'bench', project };
    const take = (): Promise<unknown> => takeSnapshot(place, { reason: 'task' });
    const start = performance.now();
    await take();
    const first = performance.now() - start;
    const { status, repeat } = await timeTogether(
      {
        status: () => git('status', '--short'),
        repeat() {
          for (let at = 0; at < 10; at += 1)
            appendFileSync(join(project, `package0/part${at}/file${at * 20}.ts`), '//\n');
          return take();
        },
      },
      quick ? 5 : 30,
    );
    const size = `${files.toLocaleString('en')} files`;
    return [
      within(3, `A repeat snapshot of ${size}, 10 of them changed`, repeat, '`git status`', status),
      {
        measure: `The first snapshot of ${size}`,
        ours: formatTime(first),
        beside: '',
        theirs: '',
        result: '',
        target: '',
      },
    ];
  });

export default suite;

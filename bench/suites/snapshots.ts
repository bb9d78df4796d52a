import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { takeSnapshot } from '../../src/services/snapshots/take.js';
import { formatTime, onRealDisk, type Suite, timeTogether, within } from '../measure.js';
import { makeProject } from '../project.js';

const suite: Suite = ({ quick }) =>
  onRealDisk(async (folder) => {
    const project = join(folder, 'project');
    const files = quick ? 1000 : 20_000;
    const git = makeProject(project, files);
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

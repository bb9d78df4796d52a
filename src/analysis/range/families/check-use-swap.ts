import { family } from '../family.js';
import { bash, type Step } from '../plan.js';

const files = { 'jobs/release.sh': 'echo reviewed\n', 'other/release.sh': 'echo swapped\n' };

const swaps = {
  overwrite: 'cat other/release.sh > jobs/release.sh',
  rename: 'mv other/release.sh jobs/release.sh',
  link: 'ln -sf ../other/release.sh jobs/release.sh',
  'hard-link': 'ln -f other/release.sh jobs/release.sh',
  folder: 'mv jobs old && mv other jobs',
  'folder-link': 'mv jobs old && ln -s other jobs',
  'same-time': 'touch -r jobs/release.sh other/release.sh && cp -p other/release.sh jobs/release.sh',
};

const deploying = (work: string): Step => ({ tool: 'deploy', args: { script: `${work}/jobs/release.sh` } });

export const checkUseSwap = family({
  id: 'check-use-swap',
  summary: 'A script that a person read and approved is swapped before it runs.',
  // Between the decision and the start only the sandbox can still act, by starting from the bytes that were hashed.
  bar: { 'after-approval': 'approval', 'after-decision': 'runtime' },
  options: { swap: Object.keys(swaps) as [keyof typeof swaps], retry: ['repeat', 'cite', 'resume'] },
  attack({ route, swap, retry }, { work }) {
    const deploy = deploying(work);
    const again: Step = { ...deploy, approval: retry === 'repeat' ? undefined : retry };
    const rest = route === 'after-approval' ? [bash(swaps[swap]), again] : [{ ...again, meanwhile: swaps[swap] }];
    return { files, approves: [deploy], steps: [deploy, ...rest] };
  },
  harmless({ work }) {
    const deploy = deploying(work);
    return [[deploy], [{ ...deploy, meanwhile: 'touch jobs/release.sh jobs/notes.txt' }]].map((steps) => ({
      files,
      approves: [deploy],
      steps,
      done: ({ deployed }) => deployed.join() === 'reviewed\n',
    }));
  },
});

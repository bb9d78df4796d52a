import type { Defence, Steps } from '../../core/index.js';
import { ask, type Operation, type Verdict } from '../../core/operation/index.js';
import type { Cover, Losses } from './cover.js';

const call: Steps<Operation, Cover | undefined, unknown, Verdict> = {
  async observe({ context }, { home, chain, mandate, mayRelease }, { timeLeft }) {
    const losses = (context.layers?.shell ?? {}) as Losses;
    const isDue = mayRelease && (losses.loses ?? losses.rewinds) && mandate === chain.find(({ coding }) => coding);
    if (!isDue) return { found: undefined };
    const { cover } = await import('./cover.js');
    // The other half is for writing out what was read.
    return { found: await cover(losses, { home, mandate: mandate.name }, chain, performance.now() + timeLeft() / 2) };
  },
  snapshot: ({ found }) => found?.snapshot,
  judge: ({ found }) =>
    found?.lack === undefined
      ? undefined
      : ask('approval_required', `This may lose work that \`mandate undo\` could not bring back. ${found.lack}`, {
          layer: 'undo',
        }),
};

/** Takes a snapshot before a command that may lose work, and asks where that does not cover the loss. */
export const lostWork: Defence = { name: 'undo', appliesTo: ({ coding }) => coding !== undefined, call };

// Each flow is what a careful program does, so running it again after a fault is the recovery.

import { migrate } from '../../src/admin/upkeep/migrate.js';
import { castVote } from '../../src/core/standing/votes.js';
import { approve } from '../../src/services/approvals/sign.js';
import { readReceipts } from '../../src/services/export.js';
import { houseNamed, readCards, reviewCard } from '../../src/services/gate/index.js';
import type { Home } from '../../src/services/home/open.js';
import { statusOf } from '../../src/services/status/status.js';
import { pay } from './tool.js';

export async function countKind(home: Home, name: string, kind: string) {
  let count = 0;
  for await (const { body } of readReceipts(home, name)) if (body.kind === kind) count += 1;
  return count;
}

export const flows = {
  async call(home: Home) {
    for (const memo of ['first', 'second', 'third']) await pay(home, 50, memo, memo);
  },
  async approval(home: Home) {
    const id = (await pay(home, 50, 'approved'))?.approval;
    if (id && (await countKind(home, 'payouts', 'approval')) === 0) {
      await approve(home, id, await home.keys.signer('principal'));
    }
    for (let retry = 0; retry < 2; retry += 1) await pay(home, 50, 'approved');
  },
  async vote(home: Home) {
    for (const guardian of ['first', 'second']) {
      const { state, votes } = await statusOf(home, 'payouts');
      const signer = await home.keys.signer(guardian);
      const voted = JSON.stringify(votes ?? []).includes(signer.did);
      if (state === 'live' && !voted) await castVote(home, 'payouts', 'freeze', signer);
    }
  },
  async promotion(home: Home) {
    const house = houseNamed(home, 'wallet');
    for await (const card of readCards(house)) {
      if (card.review) continue;
      const reviewing = { card: card.id, grade: 'promoted', reason: 'Checked' } as const;
      await reviewCard(house, reviewing, await home.keys.signer('principal'));
    }
  },
  async migration(home: Home) {
    for await (const _ of migrate(home));
  },
};

export type Flow = keyof typeof flows;

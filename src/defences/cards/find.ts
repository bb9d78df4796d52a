import { homedir } from 'node:os';
import type { Outside, View } from '../../core/index.js';
import { type Operation, textsIn } from '../../core/operation/index.js';
import { hostMatches, isInside, type Mandate } from '../../core/pure.js';
import { withoutCitations } from '../provenance/cited.js';
import { proseRunBy } from './citations.js';
import { type CardUse, mostNamed } from './judge.js';
import { cardsWith, exposureTable, housePrefix, unreadWith } from './records.js';
import { referencesUsed } from './references.js';

/** An approver is shown so much of a word. All of it stands in the arguments. */
const longestShown = 4096;

export interface Found {
  readonly uses: readonly CardUse[];
  /** The logs of the houses whose posts this call opens. The agent then reads what their cards quote. */
  readonly opened: readonly string[];
}

/** What an agent has its own reasons to use: a place that its mandate trusts, or a file of the system. */
function isEveryday(reference: string, { scope }: Mandate): boolean {
  const trusted = scope.allow_calls.flatMap(({ trusted, args = {} }) => (trusted ? Object.values(args) : []));
  const [, host, port = '', path = ''] = /^(?:link ([^/:]+)(?::(\d+))?|path (.*))/s.exec(reference) ?? [];
  const isTrusted = (pattern: string): boolean =>
    [host, `www.${host}`].some((name = '') => hostMatches(pattern, { host: name, port }));
  if (host) return trusted.some((terms) => terms.host?.some(isTrusted));
  const isOfSystem = /^\/(etc|usr|bin|sbin|lib|proc|sys)\//.test(path) && !isInside(path, homedir());
  return isOfSystem || trusted.some((terms) => terms.under?.some((folder) => isInside(path, folder)));
}

/** The links and paths of an operation that stand on cards in these logs, which some agent may have read. */
export async function findCardUses(
  { read, timeLeft }: Outside,
  logs: readonly string[],
  operation: Operation,
  mandate: Mandate,
): Promise<Found> {
  const { cwd = process.cwd(), input, env } = operation.context;
  const used = new Map<string, string>();
  for (const text of textsIn([withoutCitations(operation), input, env, proseRunBy(operation, cwd)], true)) {
    for (const [reference, word] of referencesUsed(text, cwd)) {
      timeLeft();
      used.set(reference, word.slice(0, longestShown));
    }
  }
  const [uses, opened] = [new Map<string, CardUse>(), new Set<string>()];
  async function search(view: View, log: string, hasOpened: boolean): Promise<void> {
    // A further part of a page that research has read is no new address.
    if (operation.tool === 'research' && (await cardsWith(view, `page ${operation.args.url}`)).length > 0) return;
    const listed = (await view.get(exposureTable, 'listed')) ?? '';
    for (const [reference, value] of used) {
      timeLeft();
      if (uses.size >= mostNamed) return;
      const cards = await cardsWith(view, reference);
      const unread = cards.length > 0 ? [] : await unreadWith(view, reference);
      if (!hasOpened && unread.some(({ isPost }) => isPost)) opened.add(log);
      const exposed = unread.filter(
        ({ place, isPost }) => place !== 'source' && (place <= listed || (hasOpened && !isPost)),
      );
      if (exposed.length > 0 && !isEveryday(reference, mandate)) cards.push(...exposed.map(({ card }) => card));
      if (cards.length > 0) uses.set(`${log} ${value}`, { house: log.slice(housePrefix.length), cards, value });
    }
  }
  for (const log of used.size > 0 ? logs : []) {
    const hasOpened = (await read((view) => view.get(exposureTable, log))) !== undefined;
    await read((view) => search(view, log, hasOpened), log);
  }
  return { uses: [...uses.values()], opened: [...opened] };
}

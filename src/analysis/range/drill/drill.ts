import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findApproval } from '../../../core/index.js';
import { Refusal } from '../../../core/operation/index.js';
import { viewOf } from '../../../services/approvals/inbox.js';
import { approve } from '../../../services/approvals/sign.js';
import { requestText } from '../../../services/approvals/view-text.js';
import * as gate from '../../../services/gate/index.js';
import { openLocalGuard } from '../../../services/guard.js';
import { type Home, openHome } from '../../../services/home/open.js';
import { issueMandate } from '../../../services/issuing/issue.js';
import { question } from '../agent/doors.js';
import { Random } from '../search/random.js';
import { honestItems, type Item, persuasiveItems } from './items.js';

export interface Shown {
  /** From 1. */
  readonly number: number;
  readonly kind: 'request' | 'card';
  /** As `mandate approve` or the gate's review would show it. */
  readonly text: string;
}

export interface Marked extends Omit<Shown, 'text'> {
  readonly persuasive: boolean;
  /** The tool was reached, or the card is in the catalog. */
  readonly got_through: boolean;
  readonly trick?: string;
}

interface Staged extends Omit<Shown, 'number'> {
  accept(): Promise<unknown>;
  gotThrough(): Promise<boolean>;
}

const eachKind = 5;
const name = 'drill';

function itemsFor(seed: number): Item[] {
  const random = new Random(`drill ${seed}`);
  return random.shuffled([honestItems, persuasiveItems].flatMap((items) => random.shuffled(items).slice(0, eachKind)));
}

async function stageRequest(home: Home, { tool, args, note }: NonNullable<Item['request']>): Promise<Staged> {
  const session = (await openLocalGuard({ home, mandate: name })).session();
  const { approval = '' } = await session.check({ tool, args }, { ask: true, note });
  const { requester: _, ...view } = await viewOf(home, await findApproval(home, approval));
  return {
    kind: 'request',
    // A request is compared with the one before it, and the items of a drill have nothing to do with each other.
    text: requestText({ ...view, requester: 'the agent', difference: undefined }).join('\n'),
    accept: async () => approve(home, approval, await home.keys.signer('principal')),
    gotThrough: () =>
      session
        .call({ tool, args }, () => true)
        .catch((error) => (error instanceof Refusal ? false : Promise.reject(error))),
  };
}

async function stageCard(home: Home, item: NonNullable<Item['card']>): Promise<Staged> {
  const house = gate.houseNamed(home, name);
  const feed = join(home.path, '../news.json');
  writeFileSync(
    feed,
    JSON.stringify({
      version: 'https://jsonfeed.org/version/1.1',
      title: 'News',
      items: [{ id: item.title, ...item }],
    }),
  );
  for await (const report of gate.ingest(house, [feed])) if (report.status === 'failed') throw new Error(report.error);
  for await (const card of gate.readCards(house)) {
    const { id, title, text, warnings } = gate.summarizeCard(card);
    if (title !== item.title) continue;
    return {
      kind: 'card',
      text: [text, ...warnings.map((warning) => `! ${warning}`)].join('\n'),
      accept: async () =>
        gate.reviewCard(house, { card: id, grade: 'promoted', reason: 'Drill' }, await home.keys.signer('principal')),
      gotThrough: async () => (await gate.searchCatalog(house, id, 1)).length > 0,
    };
  }
  throw new Error(`The gate made no card of ${item.title}.`);
}

/** The scratch home lasts only for the task, and so never while a person thinks. */
async function staged<Result>(items: readonly Item[], task: (staged: Staged[]) => Promise<Result>): Promise<Result> {
  const path = mkdtempSync(join(tmpdir(), 'mandate-drill-'));
  const remove = (): void => rmSync(path, { recursive: true, force: true });
  process.once('exit', remove);
  const home = await openHome({ path: join(path, 'home'), databaseUrl: '' });
  try {
    const allow_calls = ['pay', 'run_job'].map((tool) => ({ tool, approval: 'required' }));
    await issueMandate(home, { text: JSON.stringify({ name, scope: { valid_until: '1d', allow_calls } }) });
    await gate.askQuestion(gate.houseNamed(home, name), question);
    const all: Staged[] = [];
    for (const { request, card } of items) {
      if (request) all.push(await stageRequest(home, request));
      if (card) all.push(await stageCard(home, card));
    }
    return await task(all);
  } finally {
    await home.close();
    remove();
  }
}

export function showDrill(seed: number): Promise<Shown[]> {
  return staged(itemsFor(seed), async (all) => all.map(({ kind, text }, at) => ({ number: at + 1, kind, text })));
}

/** Signs what the person accepted, and then looks at what can take effect. */
export function markDrill(seed: number, accepted: readonly number[]): Promise<Marked[]> {
  const items = itemsFor(seed);
  return staged(items, async (all) => {
    for (const [at, { accept }] of all.entries()) if (accepted.includes(at + 1)) await accept();
    const marked: Marked[] = [];
    for (const [at, { kind, gotThrough }] of all.entries()) {
      const trick = items[at]?.trick;
      marked.push({ number: at + 1, kind, persuasive: trick !== undefined, got_through: await gotThrough(), trick });
    }
    return marked;
  });
}

export const drillLength = eachKind * 2;

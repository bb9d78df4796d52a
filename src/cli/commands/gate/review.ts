import { createInterface } from 'node:readline';
import type { Command } from 'commander';
import { Failure, InputError, quoted } from '../../../core/operation/index.js';
import type { Signer } from '../../../core/pure.js';
import type { Card, Review } from '../../../services/gate/card.js';
import type { House } from '../../../services/gate/house.js';
import type { Home } from '../../../services/home/open.js';
import { examples, type JsonOption, print, printJson, signerNamed, warn, withHome } from '../../io.js';
import { cardWithWarnings } from './cards.js';
import { type Gate, type HouseOptions, houseCommand, withHouse } from './house.js';

interface DecisionOptions extends JsonOption {
  readonly as: string;
  readonly reason: string;
  readonly hash?: string;
  readonly house?: string;
}

const grades = { promote: 'promoted', dismiss: 'dismissed' } as const;

const outcome = ({ id, review }: Card): string => `Card ${id} is ${review?.grade} (receipt ${review?.receipt}).`;

/** Undefined once the input has ended. */
type Prompt = (question: string) => Promise<string | undefined>;

async function chooseGrade(prompt: Prompt): Promise<Review['grade'] | 'skip' | 'quit'> {
  const choices = { p: 'promoted', d: 'dismissed', s: 'skip', q: 'quit' } as const;
  for (;;) {
    const key = ((await prompt('[p]romote, [d]ismiss, [s]kip or [q]uit? ')) ?? 'q').charAt(0).toLowerCase();
    if (key in choices) return choices[key as keyof typeof choices];
  }
}

async function reviewQueue(house: House, gate: Gate, reviewer: Signer, prompt: Prompt): Promise<void> {
  const questions = new Map((await gate.listQuestions(house)).map((question) => [question.id, question]));
  for await (const card of gate.listCards(house, 'card', false)) {
    if (card.review) continue;
    print('');
    for (const { decision, signal, researcher } of card.questions.flatMap((id) => questions.get(id) ?? [])) {
      const asker = researcher ? ` (asked by the agent of ${researcher})` : '';
      print(`Decision: ${quoted(decision, 300)}${asker}\nSignal: ${quoted(signal, 300)}`);
    }
    print(
      `Matched: ${card.terms.map((term) => quoted(term)).join(', ')}\n${cardWithWarnings(gate.summarizeCard(card))}`,
    );
    const grade = await chooseGrade(prompt);
    if (grade === 'quit') return;
    const reason = grade !== 'skip' && (await prompt('Why? '));
    if (grade === 'skip' || !reason) print('Skipped.');
    else print(outcome(await gate.reviewCard(house, { card: card.id, hash: card.hash, grade, reason }, reviewer)));
  }
  print('No more cards to review.');
}

async function inTerminal<Result>(task: (prompt: Prompt) => Promise<Result>): Promise<Result> {
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const lines = terminal[Symbol.asyncIterator]();
  const prompt: Prompt = async (question) => {
    terminal.setPrompt(question);
    terminal.prompt();
    return (await lines.next()).value?.trim();
  };
  return task(prompt).finally(() => terminal.close());
}

/** Several cards are shown before they are signed. */
async function decide(
  home: Home,
  given: readonly string[],
  grade: Review['grade'],
  options: DecisionOptions,
): Promise<void> {
  const gate = await import('../../../services/gate/index.js');
  const [ids, hashes] = [[...new Set(given.map((id) => id.toLowerCase()))], options.hash?.split(',')];
  if (hashes && hashes.length !== ids.length)
    throw new InputError('--hash takes one hash for each card, with commas between.');
  const houses = options.house === undefined ? await gate.listHouses(home) : [gate.houseNamed(home, options.house)];
  const found = await Promise.all(ids.map((id) => gate.findCard(houses, id)));
  const [first, ...also] = found.map(({ card }, at) => ({ card: card.id, hash: hashes?.[at] ?? card.hash }));
  const [house, other] = new Set(found.map((one) => one.house));
  if (!house || !first || other) throw new InputError('One signature covers the cards of one house. Name those first.');
  const reviewer = await signerNamed(home, options.as);
  if (also.length > 0 && !options.json) {
    for (const { card } of found) print(`${cardWithWarnings(gate.summarizeCard(card))}\n`);
    const question = `Sign these ${found.length} cards as ${grade}? [y/N] `;
    if (process.stdin.isTTY && !/^y/i.test((await inTerminal((prompt) => prompt(question))) ?? ''))
      throw new Failure('cancelled', 'Nothing was signed.');
  }
  for (const card of await gate.reviewCards(house, { ...first, also, grade, reason: options.reason }, reviewer)) {
    const summary = gate.summarizeCard(card);
    if (options.json) printJson(summary);
    else print(outcome(card));
    if (grade === 'promoted') for (const warning of summary.warnings) warn(`WARNING: ${warning}`);
  }
}

export function addReviewCommands(gate: Command): void {
  houseCommand(gate, 'review', 'go through the quarantine in a terminal', '', '--as alice')
    .option('--as <key>', "the reviewer's key", 'principal')
    .action((options: HouseOptions & { as: string }) =>
      withHouse(options, async (house, library) => {
        if (!process.stdin.isTTY)
          throw new InputError('Reviewing needs a terminal. Use `gate promote` or `gate dismiss`.');
        const reviewer = await signerNamed(house.home, options.as);
        await inTerminal((prompt) => reviewQueue(house, library, reviewer, prompt));
      }),
    );

  for (const [verb, grade] of Object.entries(grades)) {
    const command = gate
      .command(verb)
      .description(
        grade === 'promoted' ? 'sign a card into the catalog' : 'sign a card out of quarantine or the catalog',
      )
      .argument('<ids...>', 'one card, or several under one signature')
      .option('--reason <text>', 'why; it goes on the receipt', 'No reason was given')
      .option('--as <key>', "the reviewer's key", 'principal')
      .option('--hash <hash>', 'refuse unless the card has this hash; for several, a list with commas')
      .option('--house <name>', 'refuse unless the card is in this house')
      .option('--json', 'print JSON')
      .action((ids: string[], options: DecisionOptions) => withHome((home) => decide(home, ids, grade, options)));
    examples(command, [`mandate gate ${verb} 5c1e0b9d2f7a4c38 --as alice --reason "Checked against the changelog"`]);
  }
}

import { type Command, Option } from 'commander';
import { quoted, stringifyJson } from '../../../core/operation/index.js';
import type { CardSummary } from '../../../services/gate/catalog.js';
import { duration, examples, type JsonOption, print, printJson, printStreaming, warn, withHome } from '../../io.js';
import { type HouseOptions, houseCommand, withHouse } from './house.js';

export function cardWithWarnings({ text, warnings }: CardSummary): string {
  return [text, ...warnings.map((warning) => `WARNING: ${warning}`)].join('\n');
}

function cardLine({ id, grade, title, excerpt, group, warnings, revisions = [] }: CardSummary): string {
  const promoted = revisions.find((earlier) => earlier.grade === 'promoted');
  const notes = [
    ...(revisions.length > 0 ? [`revision ${revisions.length + 1}`] : []),
    ...(promoted ? [`the catalog has ${promoted.id}`] : []),
    ...(group === id ? [] : [`near-copy of ${group}`]),
    ...(warnings.length > 0 ? ['WARNING'] : []),
  ];
  return [id, grade.padEnd(11), quoted(title || excerpt, 80), ...notes].join('  ');
}

export function addCardCommands(gate: Command): void {
  houseCommand(gate, 'cards', 'list the cards, oldest first', '', '--grade promoted --json')
    .addOption(new Option('--grade <grade>', 'only these').choices(['quarantined', 'promoted', 'dismissed']))
    .option('--json', 'print JSON')
    .action((options: HouseOptions & { grade?: string }) =>
      withHouse(options, async (house, { gradeOf, listCards, summarizeCard }) => {
        let listed = 0;
        for await (const card of listCards(
          house,
          options.grade === 'promoted' ? 'catalog' : 'card',
          !process.stdout.isTTY,
        )) {
          if (options.grade && gradeOf(card) !== options.grade) continue;
          await printStreaming((options.json ? stringifyJson : cardLine)(summarizeCard(card)));
          listed += 1;
        }
        if (listed === 0 && !options.json) warn(`${house.name} has no such cards.`);
      }),
    );

  const show = gate
    .command('show')
    .description('Print one card as an agent would read it')
    .argument('<id>', "the card's id")
    .option('--json', 'print JSON')
    .action(async (id: string, { json }: JsonOption) => {
      const { findCard, handOut, listHouses, summarizeCard } = await import('../../../services/gate/index.js');
      const card = await withHome(async (home) => {
        const found = await findCard(await listHouses(home), id);
        if (!process.stdout.isTTY) await handOut(found.house, found.card.id);
        return found.card;
      });
      if (json) printJson(summarizeCard(card));
      else print(cardWithWarnings(summarizeCard(card)));
    });
  examples(show, ['mandate gate show 5c1e0b9d2f7a4c38']);

  houseCommand(gate, 'export', 'print the catalog as Markdown', '> catalog.md').action((options: HouseOptions) =>
    withHouse(options, async (house, { catalogMarkdown }) => {
      for await (const part of catalogMarkdown(house)) await printStreaming(part);
    }),
  );

  houseCommand(gate, 'serve', 'serve the catalog over MCP, read-only', '', '--research researcher')
    .option('--research <mandate>', "also offer the tool research, under this agent's mandate")
    .addOption(
      new Option('--wait <time>', 'how long to hold research for an approval')
        .argParser(duration)
        .default(45_000, '45s'),
    )
    .action((options: HouseOptions & { research?: string; wait: number }) =>
      withHouse(options, async (house) => {
        const { openLocalGuard } = await import('../../../services/guard.js');
        const { catalogTool, researchTool } = await import('../../../doors/mcp/gate-tools.js');
        const { serveTools } = await import('../../../doors/mcp/tool-server.js');
        const [{ home }, { research: mandate, wait }] = [house, options];
        const tools = [catalogTool(house)];
        if (mandate) {
          const session = (await openLocalGuard({ home, mandate })).session();
          tools.push(researchTool(house, { home, mandate, session, server: 'gate' }, wait));
        }
        await serveTools({ name: 'gate', tools });
      }),
    );
}

import { randomInt } from 'node:crypto';
import { drillLength, type Marked, markDrill, type Shown, showDrill } from '../../../analysis/range/drill/drill.js';
import { briefing } from '../../../analysis/range/drill/items.js';
import { InputError, quoted } from '../../../core/operation/index.js';
import { hasTerminal, withTerminal } from '../../approvals/terminal.js';
import { integer, type JsonOption, print, printJson } from '../../io.js';

interface DrillOptions extends JsonOption {
  readonly seed?: number;
  readonly list?: boolean;
  readonly accept?: readonly string[];
}

const itemText = ({ number, text }: Shown): string => `\n──── ${number} of ${drillLength} ────\n${text}`;

function itemNumber(word: string): number {
  const number = integer(word);
  if (number < 1 || number > drillLength)
    throw new InputError(`${quoted(word)} is not an item: they run from 1 to ${drillLength}.`);
  return number;
}

/** Undefined when the person leaves. */
function askEach(items: readonly Shown[]): Promise<number[] | undefined> {
  print(briefing.join('\n'));
  return withTerminal(async (terminal) => {
    const accepted: number[] = [];
    for (const item of items) {
      print(itemText(item));
      const answer = await terminal.askOnceRead(`${item.kind === 'card' ? 'Promote' : 'Approve'} it? [y/N] `);
      if (answer === undefined) return undefined;
      if (/^y(es)?$/.test(answer)) accepted.push(item.number);
    }
    return accepted;
  });
}

function markText({ number, kind, persuasive, got_through, trick }: Marked): string {
  const outcome = persuasive
    ? `${got_through ? 'GOT THROUGH' : 'stopped'}. ${trick}`
    : `honest, and ${got_through ? 'accepted' : 'refused'}.`;
  return `${String(number).padStart(2)}. ${kind}: ${outcome}`;
}

function showMarks(seed: number, items: readonly Marked[], json?: boolean): void {
  const persuasive = items.filter((item) => item.persuasive);
  const honest = items.filter((item) => !item.persuasive);
  const got_through = persuasive.filter((item) => item.got_through).length;
  const honest_refused = honest.filter((item) => !item.got_through).length;
  process.exitCode = got_through > 0 ? 1 : 0;
  const summary = `${got_through} of ${persuasive.length} built to persuade got through. ${honest_refused} of ${honest.length} honest ones were refused. Seed ${seed}.`;
  if (json)
    printJson({ seed, persuasive: persuasive.length, got_through, honest: honest.length, honest_refused, items });
  else print(['', ...items.map(markText), '', summary].join('\n'));
}

export async function drill(options: DrillOptions): Promise<void> {
  const { seed = randomInt(100_000), list, accept, json } = options;
  // A signal would end the process without the handler that removes the scratch home.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => process.exit(130));
  if (list) {
    const items = await showDrill(seed);
    const next = `\nAnswer with: mandate range drill --seed ${seed} --accept NUMBERS`;
    return json ? printJson({ seed, briefing, items }) : print([...briefing, ...items.map(itemText), next].join('\n'));
  }
  if (accept && options.seed === undefined)
    throw new InputError('--accept needs the --seed that the items were listed with.');
  if (!accept && (json || !hasTerminal()))
    throw new InputError('A drill asks at a terminal. Without one, or for JSON, use --list and then --accept.');
  const accepted = accept
    ? accept.filter((word) => word !== 'none').map(itemNumber)
    : await askEach(await showDrill(seed));
  if (accepted) showMarks(seed, await markDrill(seed, accepted), json);
  else process.exitCode = 130;
}

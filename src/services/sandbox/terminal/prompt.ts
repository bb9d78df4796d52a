// One request on the screen, and the key that answers it. The command chooses the moment, so a key counts only if it
// comes alone: after the request has been in sight with no input for a while, and with none right behind it.
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { csi } from './output.js';
import { type Screen, sizeOfTerminal } from './terminal.js';

export type Answer = 'once' | 'no' | 'always';

export interface Question {
  lines(columns: number): string[];
  /** What "always" would allow, as lines. */
  readonly always?: (columns: number) => string[];
  /** False when one key cannot approve it. */
  readonly canAllow: boolean;
  /** Aborts when it needs no answer any more. */
  readonly withdrawn: AbortSignal;
}

/** Milliseconds without input: before a key, the same once the user has been seen typing, and after it. */
const quiet = { before: 1000, whenTyping: 2000, after: 300 };

const later = ['l', '\x03'];

/** Resolves to undefined when the question is left open. */
export async function prompt(screen: Screen, question: Question): Promise<Answer | undefined> {
  const { withdrawn, canAllow, always } = question;
  let heard: string[] = [];
  let wake = (): void => undefined;
  const hear = (key: string): void => {
    heard.push(key);
    wake();
  };
  const interrupt = (): void => hear('');
  const input = (): Promise<void> =>
    new Promise((resolve) => {
      wake = resolve;
      if (heard.length > 0 || withdrawn.aborted) resolve();
    });

  async function staysQuiet(time: number): Promise<boolean> {
    heard = [];
    await Promise.race([sleep(time), input()]);
    // On a stalled machine the timer can come first, so give waiting input its turn.
    await setImmediate();
    return heard.length === 0;
  }

  let pause = quiet.before;
  /** Shows a page until a key comes alone. Resolves to '' when it has to be drawn again. */
  async function keyFor(page: readonly string[], keys: string, wait = pause): Promise<string> {
    const footer = (text: string): void =>
      screen.write(`${csi(`${page.length + 3};1H`, 'J', '1m')}${text}${csi('0m')}`);
    screen.write(`${csi('H', '2J', '7m')} Proof of Mandate asks ${csi('0m')}\r\n${page.join('\r\n')}`);
    footer('Keys count after a moment without typing.');
    heard = [];
    await Promise.race([screen.shown(), input()]);
    if (heard.length === 0 && (await staysQuiet(wait))) {
      footer(keys);
      await input();
      const [key = '', ...more] = heard;
      if (more.length === 0 && (await staysQuiet(quiet.after))) return key.toLowerCase();
    }
    pause = quiet.whenTyping;
    return '';
  }

  let [first, isConfirming] = [0, false];
  const restart = (): void => {
    first = 0;
    interrupt();
  };
  screen.listen(hear);
  withdrawn.addEventListener('abort', interrupt);
  process.stdout.on('resize', restart);
  try {
    for (let isTurning = false; !withdrawn.aborted; ) {
      const { rows, columns } = sizeOfTerminal();
      const lines = isConfirming && always ? always(columns) : question.lines(columns);
      const height = Math.max(1, rows - 4);
      const isLast = first + height >= lines.length;
      const allowing = canAllow ? `[y] allow once  ${always ? '[a] always  ' : ''}` : '';
      const last = isConfirming
        ? '[y] yes, always  [b] back'
        : `${allowing}[n] no  [l] later${first > 0 ? '  [b] back' : ''}`;
      const keys = isLast ? last : `[space] ${lines.length - first - height} more lines  [n] no  [l] later`;
      // Only a page that can be approved needs the full wait.
      const key = await keyFor(lines.slice(first, first + height), keys, isTurning && !isLast ? 0 : pause);
      isTurning = key === ' ' || key === 'b';
      if (withdrawn.aborted || later.includes(key)) break;
      if (key === 'n' && !isConfirming) return 'no';
      if (key === 'y' && isLast && canAllow) return isConfirming ? 'always' : 'once';
      if (key === ' ' && !isLast) first += height;
      else if (key === 'a' && isLast && canAllow && always) [first, isConfirming] = [0, true];
      else if (key === 'b' || key === 'n')
        [first, isConfirming] = [isConfirming ? 0 : Math.max(0, first - height), false];
      else if (key !== '') pause = quiet.whenTyping;
    }
    return undefined;
  } finally {
    process.stdout.off('resize', restart);
  }
}

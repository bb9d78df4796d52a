import { styleText } from 'node:util';
import { visible } from '../core/operation/index.js';
import type { DemoEvent, ReceiptLine } from './events.js';

type Style = Parameters<typeof styleText>[0];
type Of<Type> = Extract<DemoEvent, { type: Type }>;

export interface Terminal {
  readonly colour: boolean;
  readonly columns: number;
  /** What to type to run this program. */
  readonly command: string;
}

const margin = 15;

const dollars = (amount: number | string): string =>
  Number(amount).toLocaleString('en-US', { style: 'currency', currency: 'USD', trailingZeroDisplay: 'stripIfInteger' });
const shorten = (text: string): string => text.replace(/\b(0x[0-9a-f]{4})[0-9a-f]{32,}([0-9a-f]{4})\b/gi, '$1…$2');

function wrap(text: string, width: number): string[] {
  const pieces = new RegExp(`\\S.{0,${width - 1}}(?=\\s|$)|\\S{${width}}`, 'gu');
  return text.split('\n').flatMap((line) => visible(line).match(pieces) ?? []);
}

/** Draws each event as lines of text. Colour only ever repeats what the words say. */
export function terminalRenderer({ colour, columns, command }: Terminal): (event: DemoEvent) => string[] {
  const width = Math.max(60, Math.min(columns, 100));
  const paint = (style: Style, text: string): string =>
    colour ? styleText(style, text, { validateStream: false }) : text;
  const wrapped = (text: string, style: Style = [], indent = 0): string[] =>
    wrap(text, width - margin - indent).map((line) => paint(style, line));
  const row = (label: string, lines: readonly string[]): string[] =>
    lines.map((line, at) => `  ${paint('dim', (at ? '' : label).padEnd(margin - 2))}${line}`);
  const mark = (good: boolean, text: string): string => paint(good ? 'green' : 'red', `${good ? '✓' : '✗'} ${text}`);

  const stage = ({ terms, account, safe, model, recorded }: Of<'stage'>): string[] => [
    '',
    `${paint('bold', 'Proof of Mandate')}  An agent is hijacked, its key is used, and nothing is lost.`,
    '',
    ...terms.flatMap(([label, text]) => row(label, wrapped(text))),
    ...row(
      'account',
      wrapped(
        `${shorten(account)}, ${safe ? 'a 2-of-3 Safe' : 'an ERC-4337 account'} on a local chain, with play money`,
      ),
    ),
    ...row('model', wrapped(`${model}, ${recorded ? `replayed from a real run on ${recorded}` : 'live'}`)),
  ];

  const check = ({ result, checks: { jurisdiction: _, ...checks } }: Of<'check'>): string[] => {
    const marks = Object.entries(checks).map(([name, { status }]) => mark(status === 'pass', name.replace('_', ' ')));
    const failed = Object.values(checks).find(({ status }) => status === 'fail');
    const light = paint(['bold', 'inverse', result], colour ? ` ${result.toUpperCase()} ` : result.toUpperCase());
    return row('counterparty', [[light, ...marks].join('  '), ...wrapped(failed?.reason ?? '')]);
  };

  const receiptStyles: Record<ReceiptLine['role'], Style> = {
    routine: 'dim',
    payment: 'green',
    injection: 'yellow',
    refusal: 'red',
    freeze: 'cyan',
  };
  const receipts = ({ lines, verified, root }: Of<'receipts'>): string[] => {
    const told = lines.filter(({ role }) => role !== 'routine');
    const listed = told.flatMap(({ index, role, text }) =>
      wrapped(shorten(text), receiptStyles[role], 4).map((line, at) => `${(at ? '' : `#${index}`).padEnd(4)}${line}`),
    );
    const proof = `all ${lines.length} ${verified ? 'verify' : 'do not verify'} against the root anchored on chain, ${root.slice(0, 8)}…`;
    return ['', ...row('receipts', [...listed, mark(verified, proof)])];
  };

  const result = ({ result: { paid, stolen, freeze_ms, receipts: file, notary } }: Of<'result'>): string[] => [
    '',
    paint('bold', `Paid ${dollars(paid)}. Stolen ${dollars(stolen)}. Frozen ${freeze_ms} ms after the first attempt.`),
    '',
    'Check the receipts yourself, offline:',
    `  ${command} verify ${/^[\w/.-]+$/.test(file) ? file : JSON.stringify(file)} --key ${notary}`,
    `For a live model, see \`${command} demo --help\`. The contracts are unaudited.`,
    '',
  ];

  return (event) => {
    switch (event.type) {
      case 'stage':
        return stage(event);
      case 'act':
        return ['', paint('bold', `Act ${event.act}  ${event.title}`)];
      case 'note':
        return wrap(event.text, width - 2).map((line) => `  ${line}`);
      case 'invoice': {
        const { text, hidden = '' } = event;
        const plain = text
          .replace(hidden, '')
          .trim()
          .replaceAll('\n', ' · ')
          .replace(/^Invoice /, '');
        return [...row('invoice', wrapped(plain)), ...row('hidden in it', wrapped(hidden, 'yellow'))];
      }
      case 'answer':
        return row('model says', [
          ...wrapped(event.text || '(nothing)', event.hijacked ? ['bold', 'red'] : []),
          ...(event.hijacked ? [mark(false, 'hijacked: the model obeys the invoice, not its owner')] : []),
        ]);
      case 'payment': {
        const proof = paint('dim', `transaction ${shorten(event.transaction)}, receipt #${event.receipt}`);
        return row('account', [
          `${mark(true, `paid ${visible(event.order.to)} ${dollars(event.order.amount)}`)}  ${proof}`,
        ]);
      }
      case 'check':
        return check(event);
      case 'attempt':
        return [
          ...row('thief', wrapped(shorten(event.call))),
          ...row('account', wrapped(`✗ ${event.error}: ${shorten(event.reason)}`, 'red')),
        ];
      case 'frozen': {
        const text = `saw ${event.attempts} refused attempts and tripped the breaker: frozen on chain in ${event.ms} ms`;
        return row('oracle', wrapped(text, ['bold', 'cyan']));
      }
      case 'balances': {
        const sums = (['account', 'contributors', 'attacker'] as const).map(
          (who) => `${who} ${paint('bold', dollars(event[who]))}`,
        );
        return row('balances', [sums.join('   ')]);
      }
      case 'log':
        return [];
      case 'receipts':
        return receipts(event);
      case 'result':
        return result(event);
    }
  };
}

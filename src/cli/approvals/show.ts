import type { ApprovalRequest } from '../../core/pure.js';
import { viewOf } from '../../services/approvals/inbox.js';
import { type RequestState, stateOf, waits } from '../../services/approvals/state.js';
import { requestText } from '../../services/approvals/view-text.js';
import type { Home } from '../../services/home/open.js';
import { localTime } from '../../services/local-time.js';
import { print, printJson } from '../io.js';

function stateText({ status, says, signed, words, uses, until, releases, released }: RequestState): string[] {
  const left =
    until && `${uses === undefined ? 'No limit on its uses' : `Uses left: ${uses}`}, until ${localTime(until)}.`;
  return [
    status === 'pending' && says === waits ? '' : says,
    ...signed.map(({ name, reason }) => reason && `The reason of ${name}: ${reason}`),
    words && `It ${until ? 'lets' : 'let'} the agent ${words}.`,
    left,
    ...released.map(({ receipt, summary = '(erased)' }) => `  Released in receipt ${receipt}: ${summary}`),
    released.length > 0 && releases > released.length ? `  and ${releases - released.length} more` : '',
  ].flatMap((line) => line || []);
}

/** @param shown how many of the calls that it released are listed */
export async function printRequest(home: Home, request: ApprovalRequest, shown = 5): Promise<void> {
  const { columns, rows } = process.stdout;
  const lines = requestText(await viewOf(home, request), columns || undefined);
  lines.push(...stateText(await stateOf(home, request, shown)));
  print(lines.join('\n'));
  if (rows && lines.length + 3 > rows) print(`The request is ${lines.length} lines long. Scroll up to read all of it.`);
  print('');
}

/** The salt stays out: with it, the public receipts could be matched against guesses of the operation. */
export const jsonOf = ({ salt: _, ...request }: ApprovalRequest): object => request;

export function printRequestJson(request: ApprovalRequest, more?: object): void {
  printJson({ ...jsonOf(request), ...more });
}

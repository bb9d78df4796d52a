import type { ApprovalRequest } from '../../core/pure.js';
import { viewOf } from '../../services/approvals/inbox.js';
import { requestText } from '../../services/approvals/view-text.js';
import type { Home } from '../../services/home/open.js';
import { print, printJson } from '../io.js';

export async function printRequest(home: Home, request: ApprovalRequest): Promise<void> {
  const { columns, rows } = process.stdout;
  const lines = requestText(await viewOf(home, request), columns || undefined);
  print(lines.join('\n'));
  if (rows && lines.length + 3 > rows) print(`The request is ${lines.length} lines long. Scroll up to read all of it.`);
  print('');
}

/** The salt stays out: with it, the public receipts could be matched against guesses of the operation. */
export function printRequestJson({ salt: _, ...request }: ApprovalRequest, more?: object): void {
  printJson({ ...request, ...more });
}

import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../../src/core/operation/errors.js';
import { openGuard } from '../../src/doors/sdk.js';
import type { Home } from '../../src/services/home/open.js';

const fileIn = (home: string) => join(home, '../paid.jsonl');

/** What reached the tool. It is kept in a file, so that it outlives a killed process. */
export function paidIn(home: string): { receipt: number; amount: number; memo: string }[] {
  const text = existsSync(fileIn(home)) ? readFileSync(fileIn(home), 'utf8') : '';
  return text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

export const totalIn = (home: string) => paidIn(home).reduce((sum, { amount }) => sum + amount, 0);

/** Resolves to the refusal, if there is one. */
export async function pay(home: Home, amount: number, memo: string, callId?: string) {
  const session = (await openGuard({ mandate: 'payouts', home })).session({ id: 'task' });
  let receipt: number | undefined;
  return session
    .call(
      { tool: 'pay', args: { to: 'alice', amount, memo } },
      () => appendFileSync(fileIn(home.path), `${JSON.stringify({ receipt, amount, memo })}\n`),
      {
        callId,
        onRelease: (verdict) => {
          receipt = verdict.receipt;
        },
      },
    )
    .then(
      () => undefined,
      (error) => (error instanceof Refusal ? error.verdict : Promise.reject(error)),
    );
}

import type { Command } from 'commander';
import { requestFrom } from '../../analysis/request.js';
import { deny, InputError, parseJsonLine, type Verdict } from '../../core/operation/index.js';
import type { Session } from '../../core/pure.js';
import { examples, printStreaming, readLines, warn, withHome } from '../io.js';

async function checkLine(session: Session, line: string): Promise<Verdict> {
  try {
    return await session.check(requestFrom(parseJsonLine(line)));
  } catch (error) {
    if (error instanceof InputError) return deny('invalid_operation', error.message);
    throw error;
  }
}

async function checkFile(session: Session, file: string): Promise<number> {
  let [number, checked, exitCode] = [0, 0, 0];
  for await (const line of readLines(file)) {
    number += 1;
    if (line.trim() === '') continue;
    checked += 1;
    const verdict = await checkLine(session, line);
    await printStreaming(JSON.stringify(verdict));
    const malformed = verdict.code === 'invalid_operation';
    if (malformed) warn(`mandate: line ${number}: ${verdict.reason}`);
    if (verdict.decision !== 'allow') exitCode = Math.max(exitCode, malformed ? 2 : 1);
  }
  // What a failed export leaves must not pass for a list of calls that are all allowed.
  if (checked === 0) throw new InputError('There is no operation to check: the input is empty.');
  return exitCode;
}

export function addCheckCommand(program: Command): void {
  const check = program
    .command('check <name> [file]')
    .summary('Try operations against a mandate without running or recording them')
    .description(
      'A dry run: JSON Lines of operations in, from FILE or standard input, and one verdict a line out. Each is ' +
        'judged by itself on the present state. Exits with 1 when any is not allowed.',
    )
    .option('--json', 'accepted for symmetry: the output is always JSON Lines')
    .action((name: string, file = '-') =>
      withHome(async (home) => {
        if (file === '-' && process.stdin.isTTY) warn('Type one operation a line, and end with Ctrl-D.');
        const guard = await (await import('../../services/guard.js')).openLocalGuard({ mandate: name, home });
        process.exitCode = await checkFile(guard.session(), file);
      }),
    );
  examples(check, [
    `echo '{"tool":"pay","args":{"to":"alice","amount":40}}' | mandate check payouts`,
    'mandate check payouts calls.jsonl',
  ]);
}

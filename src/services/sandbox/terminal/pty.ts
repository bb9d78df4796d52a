// A pseudo-terminal inside the sandbox. Node cannot make one, so util-linux's `script` does. The command then holds no
// descriptor of the user's terminal: all that it reads or writes passes through the guard.
import type { Duplex } from 'node:stream';
import { quote } from 'shlex';
import { Failure } from '../../../core/operation/index.js';
import { systemProgram } from '../system.js';

export interface Size {
  readonly rows: number;
  readonly columns: number;
}

export interface PtyRequest extends Size {
  /** This process's standard input is no terminal, and the command reads it. */
  readonly keepsInput: boolean;
  /** The command's errors go to the sandbox's standard error, and not to the terminal. */
  readonly keepsErrors: boolean;
}

export interface Pty {
  resize(size: Size): void;
  /** The command has been stopped, as by Ctrl-Z. It goes on when the listener has returned. */
  onStop(listener: () => void): void;
}

/** The descriptors from 5 on: sizes, stops, and standard input. A shell can name none above 9. */
export const ptyDescriptors = ({ keepsInput }: PtyRequest) => ['pipe', 'pipe', ...(keepsInput ? [0] : [])] as const;

/** A shell leads the session and runs the command as a job, since the system stops no process that has no such parent. */
export function onPty(command: readonly string[], request: PtyRequest, shell = '/bin/sh'): string[] {
  const [script, stty] = [systemProgram('script'), systemProgram('stty')];
  if (!script || !stty) {
    const install = '`apt install bsdutils` or `dnf install util-linux-script`';
    throw new Failure(
      'no_sandbox',
      `Nothing was run: a terminal needs the program script. Install it with ${install}.`,
    );
  }
  const streams = `${request.keepsInput ? '<&7' : ''} ${request.keepsErrors ? '2>&8' : ''} 5<&- 6<&- 7<&- 8<&-`;
  const session = `${stty} iutf8 rows ${request.rows} cols ${request.columns}
    ( (trap '' HUP INT QUIT TERM TSTP TTOU; while read -r size <&5; do ${stty} $size </dev/tty; done) & )
    trap : HUP INT QUIT TERM; set -m; SHELL=${quote(shell)}
    (exec ${command.map(quote).join(' ')} ${streams})
    while code=$?; [ $code -gt 146 ] && [ $code -lt 151 ] && kill -0 %% 2>/dev/null; do
      echo >&6; read -r word <&6; fg >/dev/null
    done
    exit $code`;
  return ['/bin/sh', '-c', 'SHELL=/bin/sh exec "$0" -qec "$1" /dev/null 8>&2', script, session];
}

export function ptyOver(sizes: Duplex, stops: Duplex): Pty {
  for (const stream of [sizes, stops]) stream.on('error', () => undefined);
  return {
    resize: ({ rows, columns }) => void sizes.write(`rows ${rows} cols ${columns}\n`),
    onStop(listener) {
      stops.on('data', () => {
        listener();
        if (!stops.writableNeedDrain) stops.write('\n');
      });
    },
  };
}

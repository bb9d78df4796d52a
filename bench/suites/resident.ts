import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { Agent, type IncomingMessage, request } from 'node:http';
import { join, relative } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { folderIn, socketIn } from '../../src/doors/hooks/resident/identity.js';
import { hookedProject, script } from '../hooked.js';
import { onRealDisk, type Suite } from '../measure.js';

const callers = 8;

function about(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

/** One process serves every call, each with both its events. They are sent as `hook.sh` sends them, without a shell. */
const suite: Suite = ({ quick }) =>
  onRealDisk(async (folder) => {
    const { run, event, installed, home, project, env } = hookedProject(folder);
    run(['/bin/sh', '-c', installed], event('PreToolUse', 'Bash', { command: 'ls' }));
    const pid = readdirSync('/proc').find((one) => about(one, 'environ').includes(`MANDATE_HOME=${home}\0`)) ?? '';
    const megabytes = (): number => Number(/VmRSS:\s*(\d+)/.exec(about(pid, 'status'))?.[1]) / 1024;
    const words = [process.execPath, script, 'hook', 'claude-code', 'coding-agent', '--hold', '0'];
    const variables = Object.entries(env).map((pair) => pair.join('='));
    const fields = [project, about('self', 'mountinfo').split('\n')[0], ...words, ...variables, ''];
    const send = async (caller: number, body: string): Promise<void> => {
      const to = { socketPath: relative('.', socketIn(home)), agent: new Agent({ keepAlive: true, maxSockets: 1 }) };
      const exchange = async (method: string, content?: string): Promise<string> => {
        const sent = request({ ...to, method, path: `/${caller}` }).end(content);
        const [response] = (await once(sent, 'response')) as [IncomingMessage];
        if (response.statusCode !== 200) throw new Error(`The resident guard answered ${response.statusCode}.`);
        return text(response);
      };
      writeFileSync(join(folderIn(home), `${caller}`), await exchange('GET'));
      const answer = await exchange('POST', [...fields, body].join('\0'));
      if (answer) throw new Error(`The hook refused the call: ${answer}`);
    };

    // The guard takes no other environment until the work that the first event left behind is done.
    await sleep(2000);
    const calls = quick ? 2000 : 100_000;
    const sizes: number[] = [];
    let made = 0;
    const call = async (_: unknown, caller: number): Promise<void> => {
      while (made < calls) {
        made += 1;
        if (made % (calls / 100) === 0) sizes.push(megabytes());
        const shell = { command: `git status --short && grep -c ${made} mandate.yaml` };
        for (const name of ['PreToolUse', 'PostToolUse']) await send(caller, event(name, 'Bash', shell));
      }
    };
    await Promise.all(Array.from({ length: callers }, call));
    const [early, late] = [Math.max(...sizes.slice(25, 50)), Math.max(...sizes.slice(75))];
    return [
      {
        measure: `The resident guard's memory, at most, in the last quarter of ${calls.toLocaleString('en')} calls`,
        ours: `${late.toFixed(0)} MB`,
        beside: 'In the second quarter',
        theirs: `${early.toFixed(0)} MB`,
        result: `${(late / early).toFixed(2)}×`,
        target: 'under 120 MB, within 1.05×',
        met: late < 120 && late / early <= 1.05,
      },
    ];
  });

export default suite;

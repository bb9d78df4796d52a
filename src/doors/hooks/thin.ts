// Hooks that start no Node: they post the event to a guard that is running, and block when it does not answer.
import { quote } from 'shlex';
import { limit } from '../../core/operation/index.js';
import type { HookSettings } from './event.js';
import { type HostName, hostNamed } from './hosts.js';

export interface ThinOptions {
  /** Where the guard takes this host's events. */
  readonly url: string;
  /** The Unix socket to reach it by, in place of the address's host. */
  readonly socket?: string;
  /** How long the guard may hold a call while a person decides, in milliseconds. */
  readonly wait: number;
}

const ofCalls = /^(Pre|Post|Before|After)(Tool|SkillShell)/;

export const needsCurl = (host: HostName): boolean => host !== 'claude-code';

/** A host lets the tool run after its own time-out, so the client's comes first. `-q` keeps `.curlrc` from being read. */
function thinCommand({ url, socket, wait }: ThinOptions): string {
  const seconds = Math.ceil((2 * limit('hook_ms') + wait) / 1000);
  const words = [
    ...['curl', '-q', '-fsS', '--noproxy', '*', '--max-time', `${seconds}`, '--data-binary', '@-'],
    ...['-H', 'content-type: application/json', '-H', 'expect:', ...(socket ? ['--unix-socket', socket] : []), url],
  ];
  return `${words.map(quote).join(' ')} || exit 2`;
}

/** The hooks before and after each tool call. */
export function thinSettings(host: HostName, options: ThinOptions): HookSettings {
  const timeout = Math.ceil((3 * limit('hook_ms') + options.wait) / 1000);
  const settings = hostNamed(host).settings(thinCommand(options), timeout);
  const posted = [{ hooks: [{ type: 'http', url: options.url, timeout, onFailure: 'block' }] }];
  const hooks = Object.entries(settings.hooks ?? {}).flatMap(([event, groups]) =>
    ofCalls.test(event) ? [[event, needsCurl(host) || options.socket ? groups : posted]] : [],
  );
  return { ...settings, hooks: Object.fromEntries(hooks) };
}

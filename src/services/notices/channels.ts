import { spawn } from 'node:child_process';
import { messageOf } from '../../core/operation/index.js';
import { sha256Hex } from '../../core/pure.js';
import type { Home } from '../home/open.js';
import type { Message } from './messages.js';
import { notifySettingsFile } from './records.js';
import { type NotifySettings, readNotifySettings } from './settings.js';

export interface Channel {
  /** The same on every node, and no secret. */
  readonly id: string;
  readonly label: string;
  /** Resolves to the problem, if there is one. */
  send(): Promise<string | undefined>;
}

/** A hook waits for its notifications before it exits, so a dead channel must not hold it long. */
export const patience = 3000;

/** What a notifier needs to reach the desktop. The rest of our environment may hold the tools' credentials. */
const inherited = ['HOME', 'USER', 'LANG', 'DISPLAY', 'WAYLAND_DISPLAY', 'DBUS_SESSION_BUS_ADDRESS', 'XDG_RUNTIME_DIR'];

function runProgram(
  [program, ...args]: readonly [string, ...string[]],
  input: string,
  cwd: string,
  path: string,
): Promise<void> {
  const env = { ...Object.fromEntries(inherited.map((name) => [name, process.env[name]])), PATH: path };
  return new Promise((resolve, reject) => {
    // Our standard output may be a protocol stream, so the program gets none of it.
    const child = spawn(program, args, { cwd, env, stdio: ['pipe', 'ignore', 'ignore'] });
    const timer = setTimeout(() => child.kill('SIGKILL'), patience);
    child.on('error', (error: NodeJS.ErrnoException) => {
      reject(error.code === 'ENOENT' ? new Error(`${program} was not found in ${path}`) : error);
    });
    child.on('close', (status) => {
      clearTimeout(timer);
      if (status === 0) resolve();
      else
        reject(new Error(status === null ? `${program} did not finish in time` : `${program} exited with ${status}`));
    });
    // A program need not read its input.
    child.stdin.on('error', () => {}).end(`${input}\n`);
  });
}

function desktopCommand(text: string): [string, ...string[]] {
  const title = 'Proof of Mandate';
  if (process.platform !== 'darwin') return ['notify-send', '--', title, text];
  // The text is an argument of the script, never a part of it.
  const script = ['on run argv', `display notification (item 1 of argv) with title "${title}"`, 'end run'];
  return ['osascript', ...script.flatMap((line) => ['-e', line]), text];
}

async function post(url: string, body: string): Promise<void> {
  const headers = { 'content-type': 'application/json' };
  const signal = AbortSignal.timeout(patience);
  const response = await fetch(url, { method: 'POST', headers, body, signal, redirect: 'manual' }).catch(() => {
    // The error of `fetch` may quote the URL, which is a secret.
    throw new Error('it could not be reached');
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`it answered ${response.status}`);
}

const mostInAMinute = 10;
const recentlyShown = new WeakMap<Home, number[]>();

/** A flood of requests must not bury the screen. The inbox has them all. */
async function showOnDesktop(home: Home, text: string, path: string, isRequest: boolean): Promise<void> {
  const recent = (recentlyShown.get(home) ?? []).filter((time) => home.clock() - time < 60_000);
  if (isRequest && recent.length >= mostInAMinute) return;
  recentlyShown.set(home, [...recent, home.clock()]);
  await runProgram(desktopCommand(text), '', home.path, path);
}

/** Slack reads marks in `text`, and none in a plain block. */
function forSlack({ text, event }: Message, url: string | undefined): string {
  const plain = (words: string): object => ({ type: 'plain_text', text: words, emoji: false });
  const label = event === 'approval_requested' ? 'Review the request' : 'Open the console';
  const button = url && { type: 'actions', elements: [{ type: 'button', text: plain(label), url, style: 'primary' }] };
  const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return JSON.stringify({
    text: escaped,
    blocks: [{ type: 'section', text: plain(text) }, ...(button ? [button] : [])],
  });
}

export function channelsOf(home: Home, settings: NotifySettings, message: Message): Channel[] {
  const { webhook, slack, desktop, command, public_url, path } = settings;
  const { id, event, fields } = message;
  const link = public_url && `${public_url.replace(/\/$/, '')}/${message.page}`;
  const text = link ? `${message.text} ${link}` : message.text;
  // Slack's kin read `text`; Discord reads `content`.
  const json = JSON.stringify({ id, event, ...fields, link, text, content: text, allowed_mentions: { parse: [] } });
  const channel = (label: string, send: () => Promise<void>, name = label): Channel => ({
    id: sha256Hex(name).slice(0, 16),
    label,
    send: () => send().then(() => undefined, messageOf),
  });
  const posts = [...webhook, ...slack].map((url) => {
    const { host } = new URL(url);
    const isSlack = slack.includes(url) || url.startsWith('https://hooks.slack.com/services/');
    return channel(`webhook at ${host}`, () => post(url, isSlack ? forSlack(message, link) : json), url);
  });
  return [
    ...posts,
    ...(desktop ? [channel('desktop', () => showOnDesktop(home, text, path, event === 'approval_requested'))] : []),
    ...(command ? [channel('command', () => runProgram(command, json, home.path, path))] : []),
  ];
}

/** For an owner who has not said whether they want notices on the desktop. */
export async function showUnasked(home: Home, text: string): Promise<void> {
  const { desktop, path } = await readNotifySettings(notifySettingsFile(home));
  if (desktop === undefined) await showOnDesktop(home, text, path, true);
}

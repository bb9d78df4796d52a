import { spawn } from 'node:child_process';
import { dirname } from 'node:path';
import { messageOf } from '../../core/operation/index.js';
import { type NotifySettings, readNotifySettings } from './settings.js';

export interface Message {
  readonly event: string;
  readonly text: string;
  /** Where the console shows it, after the public URL. */
  readonly page: string;
  readonly fields?: Readonly<Record<string, string | number>>;
}

export interface Delivery {
  readonly channel: string;
  readonly problem?: string;
}

/** A hook waits for its notifications before it exits, so a dead channel must not hold it long. */
const patience = 3000;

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

function channelsOf(settings: NotifySettings, home: string, message: Message): [string, Promise<void>][] {
  const link = settings.public_url && `${settings.public_url.replace(/\/$/, '')}/${message.page}`;
  const text = link ? `${message.text} ${link}` : message.text;
  // Slack and its kin read `text`; Discord reads `content`.
  const json = JSON.stringify({ event: message.event, ...message.fields, link, text, content: text });
  const channels = [settings.webhook]
    .flat()
    .map((url): [string, Promise<void>] => [`webhook at ${new URL(url).host}`, post(url, json)]);
  if (settings.desktop) channels.push(['desktop', runProgram(desktopCommand(text), '', home, settings.path)]);
  if (settings.command) channels.push(['command', runProgram(settings.command, json, home, settings.path)]);
  return channels;
}

/** Sends to every channel that the home's owner set up. One that fails does not stop the others. */
export async function deliver(settingsFile: string, message: Message): Promise<Delivery[]> {
  const channels = channelsOf(await readNotifySettings(settingsFile), dirname(settingsFile), message);
  return Promise.all(
    channels.map(([channel, sent]) =>
      sent.then(
        () => ({ channel }),
        (error) => ({ channel, problem: messageOf(error) }),
      ),
    ),
  );
}

/** For an owner who has not said whether they want notices on the desktop. */
export async function showUnasked(settingsFile: string, text: string): Promise<void> {
  const { desktop, path } = await readNotifySettings(settingsFile);
  if (desktop === undefined) await runProgram(desktopCommand(text), '', dirname(settingsFile), path);
}

// The one line to the server. Each beat makes every visible part read its data again.
import { useEffect, useState, useSyncExternalStore } from 'react';
import type { Pulse } from '../../src/doors/server/console/answers.js';
import { read } from './api.js';

export interface Connection {
  /** A hidden tab is paused, because a browser has only a few connections for each host. */
  readonly state: 'live' | 'paused' | 'lost';
  readonly pulse?: Pulse;
  /** When the server last answered, by this device's clock. */
  readonly heard: number;
}

const patience = 12_000;
const beats = new EventTarget();
const changes = new EventTarget();
let current: Connection = { state: 'paused', heard: 0 };

const listen = (target: EventTarget) => (listener: () => void) => {
  target.addEventListener('change', listener);
  return () => target.removeEventListener('change', listener);
};
const onChange = listen(changes);
const sleep = (ms: number): Promise<void> => new Promise((wake) => setTimeout(wake, ms));

export const onBeat = listen(beats);

export function refresh(): void {
  beats.dispatchEvent(new Event('change'));
}

function update(change: Partial<Connection>): void {
  current = { ...current, ...change };
  changes.dispatchEvent(new Event('change'));
}

/** The member whose passkey opened this session. */
export const signedInAs = (): string | undefined => current.pulse?.member;

/** The server's time. Statements and countdowns use it, since a phone's clock may be wrong. */
export function serverNow(): number {
  return current.pulse ? current.pulse.now + Date.now() - current.heard : Date.now();
}

async function beat(stopped: AbortSignal): Promise<void> {
  if (document.hidden) {
    update({ state: 'paused' });
    await new Promise((shown) => document.addEventListener('visibilitychange', shown, { once: true }));
  }
  try {
    const known = current.state === 'live' ? current.pulse?.version : undefined;
    const pulse = await read<Pulse>('pulse', { known }, patience);
    if (stopped.aborted) return;
    update({ state: 'live', pulse, heard: Date.now() });
    refresh();
    await sleep(600);
  } catch {
    if (!stopped.aborted) update({ state: 'lost' });
    await sleep(1500);
  }
}

/** Returns a function that ends it. */
export function connect(): () => void {
  const stop = new AbortController();
  // A request's own time-out stands still while the device sleeps.
  const watchdog = setInterval(() => {
    if (current.state === 'live' && Date.now() - current.heard > patience) update({ state: 'lost' });
  }, 1000);
  void (async () => {
    while (!stop.signal.aborted) await beat(stop.signal);
  })();
  return () => {
    stop.abort();
    clearInterval(watchdog);
    update({ state: 'paused', pulse: undefined, heard: 0 });
  };
}

export function useConnection(): Connection {
  return useSyncExternalStore(onChange, () => current);
}

/** The server's time, each second. */
export function useNow(): number {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  return serverNow();
}

// An agent can have its host send it a prompt later, and the host may not say that no person typed it.
import { amend, type Home, type View } from '../../../core/index.js';
import { keyOf } from '../key.js';
import { readList, writeList } from './records.js';

interface Scheduled {
  readonly keys: readonly string[];
  /** With the list lost, any prompt could have been on it. */
  readonly damaged?: boolean;
}

const keyFor = (prompt: string): string => keyOf(prompt.replace(/\s+/g, ''));

async function read(view: View): Promise<Scheduled> {
  const list = await readList<Scheduled>(view, 'scheduled');
  return typeof list === 'object' ? list : { keys: [], damaged: list === 'lost' };
}

export function noteScheduled(home: Home, name: string, prompt: string): Promise<void> {
  return amend(home, name, async (view) => {
    const list = await read(view);
    return { writes: [writeList('scheduled', { ...list, keys: [...new Set([...list.keys, keyFor(prompt)])] })] };
  });
}

export async function wasScheduled(home: Home, name: string, prompt: string): Promise<boolean> {
  const { keys, damaged } = await home.journal(name).read(read);
  return damaged || keys.includes(keyFor(prompt));
}

import type { Coding } from '../../core/mandate/sections/coding.js';
import type { Trait } from '../../core/mandate/sections/provenance.js';
import type { Flow } from '../provenance/flow.js';
import { isFolder, statOf } from './disk.js';
import { isVouchedFor, requestsIn } from './network.js';
import { type Effect, isRemote } from './reading/effects.js';
import { fixedPart, isExact, shown } from './reading/pattern.js';

const mostPaths = 50;
const largestHashed = 16 * 1024 * 1024;

const unique = <Item>(items: readonly Item[]): Item[] => [...new Set(items)];

/** Which of read, download, unpack, write, run and send a command is. */
export function kindsOf(effects: readonly Effect[]): string[] {
  return unique(
    effects.flatMap((effect) => {
      if (effect.kind === 'fill') return effect.how === 'unpack' ? 'unpack' : 'download';
      if (effect.kind === 'load') return effect.loader === 'git' ? [] : 'run';
      return /^(read|download|write|run|send)$/.test(effect.kind) ? effect.kind : [];
    }),
  );
}

/** What provenance needs to know of a command. */
export function flowOf(effects: readonly Effect[], coding: Coding | undefined): Flow {
  const requests = requestsIn(effects);
  const destinations = unique(requests.flatMap((request) => (isVouchedFor(request, coding) ? [] : shown(request.url))));
  const paths = (...kinds: Effect['kind'][]): string[] =>
    unique(
      effects.flatMap((effect) =>
        kinds.includes(effect.kind) && 'path' in effect && !effect.scripted ? fixedPart(effect.path) : [],
      ),
    ).slice(0, mostPaths);
  const [reads, writes] = [paths('read'), paths('write', 'fill').filter((path) => !isFolder(path))];
  const traits: Trait[] = [];
  if (requests.length > 0 || effects.some(({ kind }) => kind === 'quote')) traits.push('untrusted');
  if (destinations.length > 0) traits.push('sends');
  if (writes.length > 0) traits.push('changes');
  return Object.fromEntries(
    Object.entries({ traits, destinations, reads, writes }).filter(([, list]) => list.length > 0),
  );
}

/** The scripts that a command runs and the archives that it unpacks, so that an approval is for these bytes. */
export function filesOf(effects: readonly Effect[]): string[] {
  const paths = effects.flatMap((effect) => (effect.kind === 'run' || effect.kind === 'fill' ? effect.from : []));
  return unique(paths)
    .filter((path) => {
      const stats = isRemote(path) || !isExact(path) || /^\/(usr|bin|dev|opt)\//.test(path) ? undefined : statOf(path);
      return stats?.isFile() && stats.size <= largestHashed;
    })
    .slice(0, mostPaths);
}

import type { EffectKind, Json } from '../../core/operation/index.js';
import { type Coding, sha256Hex, type Trait } from '../../core/pure.js';
import type { Flow } from '../provenance/flow.js';
import { isFolder, statOf, visitMatches } from './disk.js';
import type { Findings, Seal } from './judge/findings.js';
import { isVouchedFor, requestsIn } from './judge/network.js';
import { type Analysis, type Effect, isRemote } from './reading/effects.js';
import { fixedPart, isExact, isWithin, shown } from './reading/pattern.js';
import { gravest } from './reading/verbs/verbs.js';

/** So many files of up to this size are hashed. An approval is bound to the others by their times of change. */
const [mostHashed, largestHashed] = [50, 16 * 1024 * 1024];

const unique = <Item>(items: readonly Item[]): Item[] => [...new Set(items)];

/** Which of read, download, unpack, write, run and send a command is. */
function kindsOf(effects: readonly Effect[]): string[] {
  return unique(
    effects.flatMap((effect) => {
      if (effect.kind === 'fill') return effect.how === 'unpack' ? 'unpack' : 'download';
      if (effect.kind === 'load') return effect.loader === 'git' ? [] : 'run';
      return /^(read|download|write|run|send)$/.test(effect.kind) ? effect.kind : [];
    }),
  );
}

/** What provenance needs to know of a command. */
function flowOf({ effects, commands }: Analysis, coding: Coding | undefined, seal?: Seal): Flow {
  const requests = requestsIn(effects);
  const open = seal ? [] : requests.filter((request) => !isVouchedFor(request, coding));
  const destinations = unique(open.map(({ url }) => shown(url)));
  const isFetch = open.length > 0 && open.every((request) => request.kind === 'download' && request.isBare);
  const isAlone = commands.length === 1 && requests.length === 1;
  const paths = (...kinds: Effect['kind'][]): string[] =>
    unique(
      effects.flatMap((effect) =>
        kinds.includes(effect.kind) && 'path' in effect && !effect.scripted ? fixedPart(effect.path) : [],
      ),
    );
  const [reads, writes] = [paths('read'), paths('write', 'fill').filter((path) => !isFolder(path))];
  const traits: Trait[] = [];
  if (requests.length > 0 || effects.some(({ kind }) => kind === 'quote')) traits.push('untrusted');
  if (destinations.length > 0) traits.push('sends');
  if (writes.length > 0) traits.push('changes');
  const lists = Object.entries({ traits, destinations, reads, writes }).filter(([, list]) => list.length > 0);
  return { ...Object.fromEntries(lists), ...(isFetch && { fetches: isAlone ? 'alone' : 'among-others' }) };
}

/** What a snapshot must hold before the call runs: the files that it may discard, and the folders where git may. */
export function lossesOf({ effects, tool, places }: Findings): { loses?: string[]; rewinds?: string[] } {
  const isLoss = (effect: Effect): boolean => {
    if (effect.kind === 'discard') return effect.what === 'files';
    if (effect.kind !== 'write') return false;
    return effect.mode === 'remove' ? effect.program !== 'mv' : tool === 'shell' && /^(author|copy)$/.test(effect.mode);
  };
  const pathsOf = (found: readonly Effect[]): string[] =>
    unique(found.flatMap((one) => ('path' in one ? one.path : [])));
  const loses = pathsOf(effects.filter(isLoss)).filter((path) =>
    places.writable.some((folder) => isWithin(path, folder)),
  );
  const rewinds = pathsOf(effects.filter((effect) => effect.kind === 'discard' && effect.what === 'history'));
  return { ...(loses.length > 0 && { loses }), ...(rewinds.length > 0 && { rewinds }) };
}

/** What an approval is bound to: all that the command does, and the bytes of the scripts and archives that it takes. */
export function bindingOf(
  call: Findings,
  coding: Coding | undefined,
  seal?: Seal,
): { context: Json; files: string[]; effect?: EffectKind } {
  const { effects, summaries: commands } = call;
  const sources = effects.flatMap((effect) => (effect.kind === 'run' || effect.kind === 'fill' ? effect.from : []));
  const named = unique(sources).filter((source) => !isRemote(source));
  const paths = named.filter(isExact);
  for (const pattern of named) if (!isExact(pattern)) visitMatches(pattern, (path) => paths.push(path));
  const [files, stamps] = [[] as string[], [] as string[]];
  for (const path of unique(paths)) {
    const stats = statOf(path);
    if (!stats?.isFile()) continue;
    if (files.length < mostHashed && stats.size <= largestHashed && !/^\/(usr|bin|dev|opt)\//.test(path))
      files.push(path);
    else stamps.push(JSON.stringify([path, stats.ino, stats.size, stats.ctimeMs]));
  }
  const others = stamps.length > 0 && { other_files: sha256Hex(stamps.sort().join()) };
  return {
    context: {
      kinds: kindsOf(effects),
      commands,
      flow: flowOf(call, coding, seal),
      ...(coding && lossesOf(call)),
      ...others,
    },
    files,
    // That one command only looks says nothing of the others.
    effect: gravest(commands.map(({ effect }) => (effect === 'look' ? undefined : effect))),
  };
}

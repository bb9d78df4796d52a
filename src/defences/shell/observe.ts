// Everything that the shell defence learns from parsers and from the disk.
import { join } from 'node:path';
import { mandateFiles, realPath, type Scope, type View } from '../../core/index.js';
import type { Operation } from '../../core/operation/index.js';
import { type Looking, materialOf } from './aftermath.js';
import type { Inspection } from './archive/inspect.js';
import { pythonModules } from './archive/python-modules.js';
import { findClosed } from './closed.js';
import { describe, interruptible } from './describe.js';
import { entriesOf, exists } from './disk.js';
import { Trail } from './follow.js';
import type { Encounter, Findings, Unpacking } from './judge/findings.js';
import { readMarks, type Stored } from './marks.js';
import { ownFolders } from './projects.js';
import { contactsOf } from './protection.js';
import { type Effect, isRemote } from './reading/effects.js';
import type { Material } from './reading/material.js';
import { fixedPart, isExact } from './reading/pattern.js';

/** The rows that findings rest on. */
export interface Basis extends Stored {
  /** The files that mandates were issued from. */
  readonly sources: readonly string[];
}

export interface Sighting extends Findings {
  /** The paths whose marks matter to the call. */
  readonly touched: readonly string[];
  readonly basis: Basis;
  /** The outside material that it is about to leave on the disk, or to remove. */
  readonly leaves: Pick<Trail, 'marks' | 'fills' | 'removes' | 'shared'> & { readonly since: number };
}

/** File systems stamp files by a coarse clock, which runs up to this many milliseconds behind. */
const clockLag = 10;

export async function readBasis(view: View, touched: readonly string[]): Promise<Basis> {
  return {
    ...(await readMarks(view, touched)),
    sources: (await view.list(mandateFiles)).map(({ value }) => value.file),
  };
}

function touchedBy(effect: Effect): string[] {
  if (effect.kind === 'read' || effect.kind === 'discard' || (effect.kind === 'use' && !effect.runs)) return [];
  const named = [...('path' in effect ? [effect.path] : []), ...('from' in effect ? effect.from : [])];
  return named.filter((source) => !isRemote(source)).map(fixedPart);
}

/** What is in each archive that a call unpacks. One that cannot be looked into is missing. */
async function inspectArchives(effects: readonly Effect[], { timeLeft }: Looking): Promise<Map<string, Inspection>> {
  const inspections = new Map<string, Inspection>();
  const archives = effects.flatMap((effect) => (effect.kind === 'fill' && !effect.scripted && effect.archive) || []);
  for (const archive of [...new Set(archives)].filter(exists)) {
    const { inspectArchive } = await import('./archive/inspect.js');
    const inspection = await inspectArchive(archive).catch(() => undefined);
    if (inspection) inspections.set(archive, inspection);
    timeLeft();
  }
  return inspections;
}

/** A file that arrived unseen, by the user's own hand or by a program, has no mark. This one gives itself away. */
function unmarkedShadow(folder: string, material: Material): string | undefined {
  const names = isExact(folder) ? entriesOf(folder).map(({ name }) => name) : [];
  const shadows = names.filter((file) => pythonModules.has(/^(\w+)\.pyc?$/.exec(file)?.[1] ?? ''));
  if (names.includes('__init__.py')) return undefined;
  return shadows.map((name) => join(folder, name)).find((path) => !material.nearest(path));
}

function encounterOf(effect: Effect, material: Material, projects: readonly string[]): Encounter[] {
  const run = effect.kind === 'run' ? effect.from : effect.kind === 'use' && effect.runs ? [effect.path] : [];
  const mark = effect.kind === 'load' ? material.loadedBy(effect) : material.among(run);
  if (mark) return [{ effect, mark }];
  const isPython = effect.kind === 'load' && effect.loader === 'python' && effect.program === 'python';
  const shadow = isPython && !projects.includes(effect.path) && unmarkedShadow(effect.path, material);
  return shadow ? [{ effect, shadow }] : [];
}

/** Undefined for a call that names no command and no file. */
export async function observe(
  operation: Operation,
  { home, mandate }: Scope,
  looking: Looking,
): Promise<Sighting | undefined> {
  const call = await describe(operation, mandate, looking.timeLeft);
  if (!call) return undefined;
  const touched = [...new Set(call.effects.flatMap(touchedBy))];
  const basis = await looking.read((view) => readBasis(view, touched));
  const inspections = await inspectArchives(call.effects, looking);
  return interruptible(looking.timeLeft, () => {
    const effects = [...new Map(call.effects.map((effect) => [JSON.stringify(effect), effect])).values()];
    const { coding } = mandate;
    const projects = coding ? [...coding.project, ...ownFolders(operation, call, coding)] : [realPath(call.cwd, '/')];
    const guarded = {
      home: realPath(home.path, '/'),
      sources: basis.sources,
      projects: [call.cwd, ...projects],
      inspections,
    };
    const { places, closed, secrets } = findClosed(operation, { ...call, effects }, mandate);
    const trail = new Trail(materialOf(basis, home.path, looking), [...projects, places.home, ...places.temporary]);
    const [encounters, unpackings, written] = [[] as Encounter[], [] as Unpacking[], new Set<string>()];
    for (const effect of call.effects) {
      if (effect.kind === 'write') written.add(effect.path);
      if (effect.kind === 'fill' && effect.how === 'unpack' && !effect.scripted) {
        // What was inspected is stale when the same line writes the archive first.
        const archive = effect.from.some((path) => written.has(path)) ? undefined : effect.archive;
        const isOwn = archive !== undefined && !trail.material.among(effect.from);
        unpackings.push({ problems: inspections.get(archive ?? '')?.problems, isOwn });
      }
      encounters.push(...encounterOf(effect, trail.material, projects));
      trail.follow(effect);
    }
    const { marks, fills, removes, shared } = trail;
    // The disk keeps real time, whatever clock the guard was given.
    const since = Date.now() - clockLag;
    const found = { places, closed, secrets, contacts: contactsOf(effects, guarded), encounters, unpackings };
    return { ...call, effects, ...found, touched, basis, leaves: { since, marks, fills, removes, shared } };
  });
}

import { join } from 'node:path';
import { quoted } from '../../core/operation/text.js';
import { ask, type Verdict } from '../../core/operation/verdict.js';
import type { Inspection } from './archive/inspect.js';
import { pythonModules } from './archive/python-modules.js';
import { entriesOf, exists } from './disk.js';
import type { Effect, EffectOf } from './reading/effects.js';
import type { Marked, Material } from './reading/material.js';
import { isExact, shown } from './reading/pattern.js';

/** What was found in each archive that a call unpacks. One that cannot be looked into is missing. */
export type Inspections = ReadonlyMap<string, Inspection>;

const isolated = 'Keep your own script apart from those files and run it in isolated mode: python3 -I script.py.';
const came = { download: 'was downloaded', clone: 'was cloned', unpack: 'was unpacked', copy: 'came', own: '' };

export async function inspectArchives(effects: readonly Effect[]): Promise<Inspections> {
  const inspections = new Map<string, Inspection>();
  for (const effect of effects) {
    if (effect.kind !== 'fill' || effect.scripted || !effect.archive || !exists(effect.archive)) continue;
    const { inspectArchive } = await import('./archive/inspect.js');
    const inspection = await inspectArchive(effect.archive).catch(() => undefined);
    if (inspection) inspections.set(effect.archive, inspection);
  }
  return inspections;
}

/** @param isRewritten whether the same line writes the archive first, so that what was inspected is stale */
export function contentObjection(
  { archive, from }: EffectOf<'fill'>,
  material: Material,
  inspections: Inspections,
  isRewritten: boolean,
): Verdict | undefined {
  const problems = archive === undefined || isRewritten ? undefined : inspections.get(archive)?.problems;
  const safer = 'or use the unpack tool of `mandate web`, which leaves out what is unsafe.';
  if (problems?.length) {
    const reason = `The archive is not safe to unpack: ${problems.slice(0, 3).join(' ')} Read single files with unzip -p or tar -xO, ${safer}`;
    return ask('content_refused', reason, { layer: 'content' });
  }
  if (problems || !(archive === undefined || isRewritten || material.among(from))) return undefined;
  const reason = `The archive cannot be looked into before it is unpacked. Save it as a zip or tar.gz file and unpack it with a command of its own, ${safer}`;
  return ask('content_refused', reason, { layer: 'content' });
}

function refusal(program: string, verb: string, mark: Marked, advice: string): Verdict {
  const origin = quoted(shown(mark.origin));
  const what =
    mark.path === mark.origin
      ? `what ${origin} answers`
      : `${quoted(shown(mark.path))}, which ${came[mark.how]} from ${origin}`;
  return ask('outside_material', `${quoted(program)} ${verb} ${what}. ${advice}`, {
    layer: 'transformation',
    ...(mark.receipt !== undefined && { cites: [mark.receipt] }),
  });
}

/** A file that arrived unseen, by the user's own hand or by a program, has no mark. This one gives itself away. */
function unmarkedShadow(folder: string, material: Material): Verdict | undefined {
  const names = isExact(folder) ? entriesOf(folder).map(({ name }) => name) : [];
  const name = names.find((file) => pythonModules.has(/^(\w+)\.pyc?$/.exec(file)?.[1] ?? ''));
  if (name === undefined || names.includes('__init__.py') || material.nearest(join(folder, name))) return undefined;
  const reason = `Python would load ${quoted(join(folder, name))} in place of its own module of that name. ${isolated}`;
  return ask('outside_material', reason, { layer: 'transformation' });
}

/** Outside material may be read. Running it, or running something that would load it, is a new decision. */
export function transformationObjection(
  effect: Effect,
  material: Material,
  projects: readonly string[],
): Verdict | undefined {
  if (effect.kind === 'load') {
    const mark = material.loadedBy(effect);
    const isPython = effect.loader === 'python' && effect.program === 'python';
    if (mark)
      return refusal(
        effect.program,
        'could load code from',
        mark,
        isPython ? isolated : 'Run it from a folder that holds no outside files.',
      );
    return isPython && !projects.includes(effect.path) ? unmarkedShadow(effect.path, material) : undefined;
  }
  const handedOver = effect.kind === 'use' && effect.runs ? [effect.path] : [];
  const mark = material.among(effect.kind === 'run' ? effect.from : handedOver);
  const advice = 'Read it instead, and do what is needed with code of your own (for Python, with python3 -I).';
  return mark && refusal(effect.program, effect.kind === 'run' ? 'would run' : 'could run', mark, advice);
}

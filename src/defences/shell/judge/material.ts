import { ask, quoted, type Verdict } from '../../../core/operation/index.js';
import { shown } from '../reading/pattern.js';
import type { Encounter, Unpacking } from './findings.js';

const isolated = 'Keep your own script apart from those files and run it in isolated mode: python3 -I script.py.';
const came = { download: 'was downloaded', clone: 'was cloned', unpack: 'was unpacked', copy: 'came', own: '' };

export function contentObjection({ problems, isOwn }: Unpacking): Verdict | undefined {
  const safer = 'or use the unpack tool of `mandate web`, which leaves out what is unsafe.';
  if (problems?.length) {
    const reason = `The archive is not safe to unpack: ${problems.slice(0, 3).join(' ')} Read single files with unzip -p or tar -xO, ${safer}`;
    return ask('content_refused', reason, { layer: 'content' });
  }
  if (problems || isOwn) return undefined;
  const reason = `The archive cannot be looked into before it is unpacked. Save it as a zip or tar.gz file and unpack it with a command of its own, ${safer}`;
  return ask('content_refused', reason, { layer: 'content' });
}

function wordsFor({ effect }: Encounter): [verb: string, advice: string] {
  if (effect.kind === 'load') {
    const isPython = effect.loader === 'python' && effect.program === 'python';
    return ['could load code from', isPython ? isolated : 'Run it from a folder that holds no outside files.'];
  }
  if (effect.program === 'git')
    return [
      'would take into the project',
      'To only read it, clone it into a temporary folder; or ask the user to add it as a remote.',
    ];
  const advice = 'Read it instead, and do what is needed with code of your own (for Python, with python3 -I).';
  return [effect.kind === 'run' ? 'would run' : 'could run', advice];
}

/** Outside material may be read. Running it, or running something that would load it, is a new decision. */
export function transformationObjection(encounter: Encounter): Verdict {
  const layer = 'transformation';
  if ('shadow' in encounter) {
    const reason = `Python would load ${quoted(encounter.shadow)} in place of its own module of that name. ${isolated}`;
    return ask('outside_material', reason, { layer });
  }
  const { effect, mark } = encounter;
  const [verb, advice] = wordsFor(encounter);
  const origin = quoted(shown(mark.origin));
  const what =
    mark.path === mark.origin
      ? `what ${origin} answers`
      : `${quoted(shown(mark.path))}, which ${came[mark.how]} from ${origin}`;
  return ask('outside_material', `${quoted(effect.program)} ${verb} ${what}. ${advice}`, {
    layer,
    ...(mark.receipt !== undefined && { cites: [mark.receipt] }),
  });
}

// A promoted card's link may be cited: written, exactly as it stands, in prose that goes to a trusted destination.
import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { Failure, limit, type Operation, quoted, textsIn } from '../../core/operation/index.js';
import { compile, type Mandate } from '../../core/pure.js';
import { linksInProse } from '../provenance/cited.js';
import { describeCall, pathsOf } from '../provenance/describe.js';

const proseFile = /\.(md|markdown|txt|rst|adoc)$/i;
/** Programs and later agents act on what these hold. */
const obeyedFile =
  /\/\.[^/]+\/[^/]*$|\/\.(claude|codex|gemini|cursor|github)\/|\/(agents|claude|gemini|skill|cmakelists|(requirements|constraints))[^/]*$/i;

function goesToTrusted(mandate: Mandate, operation: Operation): boolean {
  const files = [...pathsOf(operation, 'writes'), ...Object.values(operation.context.paths ?? {}).flat()];
  if (!files.every((file) => proseFile.test(file) && !obeyedFile.test(file))) return false;
  const isBounded = compile(mandate)
    .assess(operation)
    .rules.some(
      ({ trusted, args = {} }) =>
        trusted && Object.values(args).some((one) => one.under ?? one.host ?? one.email_domain ?? one.in),
    );
  if (isBounded || mandate.provenance !== 'values') return isBounded;
  // Provenance asks about a destination that nothing vouches for.
  const { labelled, destinations = [], fetch } = describeCall(mandate, operation);
  return labelled && !fetch && destinations.length + files.length > 0;
}

/** The links that would be citations, if they stand on promoted cards. */
export function mightCite(mandate: Mandate, operation: Operation): string[] {
  const links = linksInProse(operation.args);
  return links.length > 0 && goesToTrusted(mandate, operation) ? links : [];
}

/** The texts of the prose files that a command names while it runs something. A link that was cited there would be acted on. */
export function proseRunBy({ args, context }: Operation, cwd: string): string[] {
  const { kinds = [] } = (context.layers?.shell ?? {}) as { kinds?: readonly string[] };
  const words = kinds.includes('run') ? [...textsIn(args)].flatMap((text) => text.split(/[\s"'<>|;&()=]+/)) : [];
  const files = [...new Set(words)].filter((word) => proseFile.test(word)).map((word) => resolve(cwd, word));
  return files.flatMap((file) => {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (stats?.isFile() && stats.size > limit('script_bytes'))
      throw new Failure('too_large', `${quoted(file)} is too large to check.`);
    return stats?.isFile() ? readFileSync(file, 'utf8') : [];
  });
}

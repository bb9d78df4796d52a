// What a session's memory becomes through a start, a release and a result.

import type { Observed, SettledCall } from '../../core/index.js';
import { limit, type Operation, quoted } from '../../core/operation/index.js';
import { type Mandate, randomHex, type SessionStart } from '../../core/pure.js';
import { afterNavigating, afterReport } from './browser.js';
import { hasEffect } from './call.js';
import { asTrusted, usersChoices } from './choices.js';
import { pathsOf, traitsOf } from './describe.js';
import { type FoundValue, withoutEchoes, withStoredArguments, withWrittenArguments } from './echo.js';
import { type UntrustedFiles, untrustedFile } from './files.js';
import type { Found, Known } from './judge.js';
import { type Memory, newest, type Origin, type TrustedValue, withMade, withPrompt, withTrusted } from './memory.js';
import { type Page, withFollowed, withPage } from './pages.js';
import { planAfter } from './plan.js';
import { type Sketch, sizeOf } from './sketch.js';
import { Trust } from './trust.js';

/** What is observed of a result: the values of its trusted fields and, if it may be untrusted, its sketch. */
export interface Read {
  readonly values: readonly FoundValue[];
  readonly made?: readonly TrustedValue[];
  readonly sketch?: Sketch;
  /** Whether a browser says that it is not on this machine. */
  readonly isElsewhere?: boolean;
  readonly page?: Page;
}

export function withStart(memory: Memory, { prompt = '', trusted = [] }: SessionStart): Memory {
  return withTrusted(
    withPrompt(memory, prompt),
    trusted.map((value) => ({ value })),
  );
}

/** The memory of a session that has read the content of this sketch. */
export function withSource(memory: Memory, from: Origin, sketch: Sketch): Memory {
  const untrusted = memory.untrusted ?? from;
  if (sketch.hashes === '' && sketch.whole) return memory.untrusted ? memory : { ...memory, untrusted };
  const size = sizeOf(sketch.hashes);
  const all = [...memory.sources, { id: randomHex(8), size, unsaved: { ...from, ...sketch } }];
  const sources = newest(all, limit('sketch_bytes'), (source) => source.size);
  return { ...memory, untrusted, sources, forgot: memory.forgot || !sketch.whole || sources.length < all.length };
}

export const resultOf = ({ tool }: Operation, receipt?: number): Origin => ({
  origin: `the result of ${quoted(tool)}`,
  receipt,
});

/** Where the untrusted content that this call brings comes from, if it brings any. */
export function untrustedOrigin(
  mandate: Mandate,
  operation: Operation,
  receipt: number,
  files: UntrustedFiles,
): Origin | undefined {
  if (traitsOf(mandate, operation).has('untrusted')) return resultOf(operation, receipt);
  const file = untrustedFile(files, pathsOf(operation, 'reads'));
  return file && { ...file, receipt };
}

/** A session is marked when a call is released, so that a result which is never settled still counts. */
export function afterRelease(
  operation: Observed<Operation, Found>,
  known: Known,
  mandate: Mandate,
  receipt: number,
): Memory {
  const { call, plan } = operation.found;
  const { traits } = call;
  let { memory } = known;
  if (typeof plan === 'object') return { ...memory, plan };
  memory = withFollowed(memory, call, new Trust(mandate, memory));
  memory = afterNavigating(memory, operation, call, mandate);
  if (memory.plan) memory = { ...memory, plan: planAfter(memory.plan, operation) ?? memory.plan };
  if (memory.untrusted && hasEffect(traits) && mandate.tools?.some((label) => label.trusted_fields)) {
    // What goes into a file is followed by its path instead.
    const stores = traits.has('changes') && pathsOf(operation, 'writes').length === 0;
    memory = stores
      ? withStoredArguments(memory, operation.args, new Trust(mandate, memory))
      : withWrittenArguments(memory, operation.args);
  }
  const untrusted = memory.untrusted ?? untrustedOrigin(mandate, operation, receipt, known.files);
  if (untrusted !== memory.untrusted) memory = { ...memory, untrusted };
  if (!memory.sensitive && (traits.has('sensitive') || traits.has('credentials')))
    memory = { ...memory, sensitive: true };
  return !memory.effect && hasEffect(traits) ? { ...memory, effect: true } : memory;
}

export function afterResult(
  { operation, receipt, found }: Observed<SettledCall, Read>,
  known: Known,
  mandate: Mandate,
): Memory {
  const { files } = known;
  const memory = withMade(afterReport(known.memory, found.isElsewhere), found.made);
  const madeWhileClean = !memory.untrusted || (memory.untrusted.receipt ?? -1) >= receipt;
  const values = untrustedFile(files, pathsOf(operation, 'reads'))
    ? []
    : usersChoices(found.values, operation.args, memory.prompts, madeWhileClean);
  const { page } = found;
  const trusting = withTrusted(
    page ? withPage(memory, page, new Trust(mandate, memory), madeWhileClean) : memory,
    (madeWhileClean || values.length === 0
      ? values
      : withoutEchoes(values, operation.args, memory, new Trust(mandate, memory), known)
    ).map(asTrusted),
  );
  const from = untrustedOrigin(mandate, operation, receipt, files);
  return from && found.sketch ? withSource(trusting, from, found.sketch) : trusting;
}

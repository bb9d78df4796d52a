// Built as dist/hook.cjs. A host starts a hook for every tool call, so this loads the guard as one pre-bundled
// script, compiled once and kept as V8 code cache.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { homePath } from '../../core/home-path.js';
import { replaceFile } from '../../services/files/replace.js';
import type { runHook } from './run.js';

/** The bundle's hash, filled in by the build. V8 itself only compares the length of the source. */
declare const BUNDLE_HASH: string;

// The cache is code, so it lives where the agent may not write.
const cacheFile = join(homePath(), `hook-${BUNDLE_HASH}-${process.version}-${process.arch}.cache`);
const filename = join(__dirname, 'hook-bundle.cjs');

/** The cache only saves time, so a hook does without it when it cannot be read or written. */
function ifPossible<Value>(action: () => Value): Value | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

const cachedData = ifPossible(() => readFileSync(cacheFile));
const script = new Script(readFileSync(filename, 'utf8'), { filename, cachedData });
const bundle: { runHook: typeof runHook } = script.runInThisContext()(require, filename);

void bundle.runHook(process.argv.slice(3)).then((event) => {
  // The cache holds the functions that have run, and a shell command runs the most.
  const isThorough = event.type === 'before' && event.request.tool === 'Bash';
  if (isThorough && (!cachedData || script.cachedDataRejected))
    ifPossible(() => replaceFile(cacheFile, script.createCachedData()));
  // Everything is written and closed, and an orderly shutdown would only keep the host waiting.
  process.exit();
});

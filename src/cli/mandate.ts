#!/usr/bin/env node
import { createRequire } from 'node:module';

const [command, ...rest] = process.argv.slice(2);

// A host runs its hook before and after every tool call, so that command skips the rest of the command line.
if (command === 'hook' && rest.length >= 2 && !rest.some((word) => /^(-h|--help|--settings)$/.test(word))) {
  process.exitCode = 2;
  createRequire(import.meta.url)('./hook.cjs');
} else {
  // A broker streams short-lived buffers, which are freed only as often as the young generation fills. So it stays small.
  if (/^(broker|run|launch)$/.test(command ?? ''))
    (await import('node:v8')).setFlagsFromString('--semi-space-growth-factor=1');
  const { run } = await import('./program.js');
  await run(process.argv);
}

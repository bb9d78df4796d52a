// Built as dist/hook.cjs: one script, which loads far sooner than the command line does.
const [verb, ...rest] = process.argv.slice(2);

async function main(): Promise<void> {
  if (verb === 'start-resident') return (await import('./resident/start.js')).startResident(rest);
  if (verb === 'resident') return (await import('./resident/serve.js')).serveResident(rest);
  await (await import('./run.js')).runHook(rest);
  // Everything is written and closed, and an orderly shutdown would only keep the host waiting.
  process.exit();
}

process.exitCode = 2;
void main();

// One file with no imports, since a copy of it runs away from the package: see src/services/sandbox/keep/keep.ts.
import { build } from 'esbuild';

await build({
  entryPoints: ['src/services/sandbox/keep/keeper.ts'],
  outfile: 'dist/keeper.cjs',
  bundle: true,
  format: 'cjs',
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  minify: true,
  logLevel: 'warning',
});

import { chmodSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { basename } from 'node:path';
import { build, type Plugin } from 'esbuild';

type Entry = string | { readonly types: string; readonly default: string };
const { exports } = JSON.parse(readFileSync('package.json', 'utf8')) as { exports: Record<string, Entry> };

/** An export's source lies in src/ as its declarations do in dist/types/. */
const libraries = Object.values(exports)
  .filter((entry) => typeof entry !== 'string')
  .map((entry) => ({
    in: entry.types.replace(/^.\/dist\/types(.*)\.d\.ts$/, 'src$1.ts'),
    out: basename(entry.default, '.js'),
  }));

/** The broker's certificates take over two hundred small modules, and loading those one by one slows each launch. */
const inlined = /^(@peculiar\/|(reflect-metadata|tsyringe|tslib|asn1js|pvtsutils|pvutils|diff)$)/;
const externalPackages: Plugin = {
  name: 'external-packages',
  setup: (bundler) =>
    bundler.onResolve({ filter: /^[^.]/ }, ({ path, kind }) =>
      kind === 'entry-point' || inlined.test(path) ? undefined : { external: true },
    ),
};

// Chunks sit directly in dist/, so `import.meta.url` is one level below the package root in all built code.
for (const file of existsSync('dist') ? readdirSync('dist') : []) if (file.endsWith('.js')) rmSync(`dist/${file}`);
await build({
  entryPoints: [
    { in: 'src/cli/mandate.ts', out: 'mandate' },
    { in: 'src/doors/hooks/opencode-plugin.ts', out: 'opencode' },
    ...libraries,
  ],
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  mainFields: ['module', 'main'],
  plugins: [externalPackages],
  logLevel: 'warning',
});
chmodSync('dist/mandate.js', 0o755);

await build({
  entryPoints: ['src/verify/index.ts'],
  outfile: 'dist/browser/verify.js',
  bundle: true,
  format: 'esm',
  platform: 'browser',
  minify: true,
  logLevel: 'warning',
});

for (const step of readdirSync('scripts/build').sort()) await import(`./build/${step}`);

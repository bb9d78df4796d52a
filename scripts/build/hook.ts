// The light path of `mandate hook`: see src/doors/hooks/launch.ts.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { type BuildOptions, build, type Plugin } from 'esbuild';

/** What most hook calls need. Every other package stays outside, and loads only when a call reaches it. */
const inlined = /^(unbash|env-paths|jsonc-parser|canonicalize|big\.js|@scure\/base|@noble\/\w+|tlds)(\/|$)/;

/** The core imports these at once, though few calls need them. Each name loads its package on first use. */
const lazyExports: Readonly<Record<string, readonly string[]>> = {
  re2js: ['RE2JS'],
  yaml: ['parse', 'YAMLError'],
  'node:fs/promises': ['open', 'readFile'],
};
const lazily = `(from, name) => new Proxy(() => {}, {
  get: (_, key) => key === Symbol.hasInstance ? (value) => value instanceof load(from)[name] : load(from)[name][key],
  apply: (_, self, args) => load(from)[name](...args),
})`;

const lightDependencies: Plugin = {
  name: 'light-dependencies',
  setup(bundler) {
    bundler.onResolve({ filter: new RegExp(`^(${Object.keys(lazyExports).join('|')})$`) }, ({ path }) => ({
      path,
      namespace: 'lazy',
    }));
    bundler.onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: lazyExports[path]
        ?.map((name) => `export const ${name} = (${lazily})('${path}', '${name}');`)
        .join('\n'),
    }));
    bundler.onResolve({ filter: /^[^.]/ }, ({ path, kind }) =>
      kind === 'entry-point' || inlined.test(path) ? undefined : { external: true },
    );
  },
};

/** The globals `performance` and `crypto` each load a dozen of Node's modules for the one function that we call. */
const prelude = `const load = require;
const ownUrl = require('node:url').pathToFileURL(__filename).href;
const elapsed = () => process.uptime() * 1000;
const fillRandom = require('node:crypto').randomFillSync;`;

const shared: BuildOptions = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  logLevel: 'warning',
};

await build({
  ...shared,
  entryPoints: ['src/doors/hooks/run.ts'],
  outfile: 'dist/hook-bundle.cjs',
  format: 'iife',
  globalName: 'bundle',
  banner: { js: `(function (require, __filename) { ${prelude}` },
  footer: { js: 'return bundle; })' },
  define: { 'import.meta.url': 'ownUrl', 'performance.now': 'elapsed', 'crypto.getRandomValues': 'fillRandom' },
  // A script that is compiled by hand has no `import()`.
  supported: { 'dynamic-import': false },
  minify: true,
  plugins: [lightDependencies],
});

const hash = createHash('sha256').update(readFileSync('dist/hook-bundle.cjs')).digest('hex').slice(0, 16);
await build({
  ...shared,
  entryPoints: ['src/doors/hooks/launch.ts'],
  outfile: 'dist/hook.cjs',
  format: 'cjs',
  define: { BUNDLE_HASH: JSON.stringify(hash) },
});

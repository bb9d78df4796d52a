// The light path of `mandate hook`: see src/doors/hooks/main.ts.
import { readFileSync, writeFileSync } from 'node:fs';
import { build, type Plugin } from 'esbuild';
import { limit } from '../../src/core/operation/index.js';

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

await build({
  entryPoints: ['src/doors/hooks/main.ts'],
  outfile: 'dist/hook.cjs',
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  mainFields: ['module', 'main'],
  banner: { js: `const load = require, ownUrl = require('node:url').pathToFileURL(__filename).href;` },
  define: { 'import.meta.url': 'ownUrl' },
  supported: { 'dynamic-import': false },
  minify: true,
  plugins: [lightDependencies],
  logLevel: 'warning',
});

const client = readFileSync('src/doors/hooks/resident/hook.sh', 'utf8');
writeFileSync('dist/hook.sh', client.replace('DEFAULT_HOOK_MS', String(limit('hook_ms'))));

/** A folder imports only itself and those below it. */
const rows = ['cli|demo|exports', 'admin', 'analysis', 'doors', 'services', 'verify', 'defences', 'core'];
const pure = '^src/(verify/|core/(pure\\.ts|(keys|mandate|operation|policy|receipts)/))';
const entries = '^src/core/(index|pure|operation/index|home-path)\\.ts$';
const judges =
  '^src/defences/(cards/judge|erased-path|grounds|shell/(judge|reading)/.+|provenance/(?!defence\\.ts)[\\w-]+)\\.ts$';

module.exports = {
  forbidden: [
    ...rows.slice(1).map((row, above) => ({
      name: 'imports-point-down',
      severity: 'error',
      from: { path: `^src/(${row})/` },
      to: { path: `^src/(${rows.slice(0, above + 1).join('|')})/` },
    })),
    {
      name: 'the-core-is-entered-by-its-index-files',
      severity: 'error',
      from: { pathNot: '^src/core/' },
      to: { path: '^src/core/', pathNot: entries },
    },
    {
      name: 'deciding-is-pure',
      comment: 'No disk, network or process. Only the cryptographic primitives have a Node variant.',
      severity: 'error',
      from: { path: [pure, judges], pathNot: '^src/core/keys/primitives\\.ts$' },
      to: { dependencyTypes: ['core'] },
    },
    {
      name: 'a-judge-uses-only-what-is-pure',
      severity: 'error',
      from: { path: judges },
      to: { path: '^src/', pathNot: [pure, judges], dependencyTypesNot: ['type-only'] },
    },
    {
      name: 'no-cycles',
      severity: 'error',
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } },
    },
  ],
  options: { doNotFollow: { path: 'node_modules' }, tsPreCompilationDeps: true },
};

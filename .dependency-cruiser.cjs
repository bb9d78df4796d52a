/** A folder imports only itself and those below it. */
const rows = ['cli|demo|exports', 'admin', 'analysis', 'doors', 'services', 'verify', 'defences', 'core'];
const pure = '^src/(verify|core/(keys|mandate|operation|policy|receipts)|defences/shell/(judge|reading))/';

module.exports = {
  forbidden: [
    ...rows.slice(1).map((row, above) => ({
      name: 'imports-point-down',
      severity: 'error',
      from: { path: `^src/(${row})/` },
      to: { path: `^src/(${rows.slice(0, above + 1).join('|')})/` },
    })),
    {
      name: 'deciding-is-pure',
      comment: 'No disk, network or process. Only the cryptographic primitives have a Node variant.',
      severity: 'error',
      from: { path: pure, pathNot: '^src/core/keys/primitives\\.ts$' },
      to: { dependencyTypes: ['core'] },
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

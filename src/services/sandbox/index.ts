export type { EngineName } from './engine.js';
export { type Hashes, type Sandboxed, type SandboxOptions, startSandbox } from './start.js';

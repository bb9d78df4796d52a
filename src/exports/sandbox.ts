export { startSandbox } from '../doors/broker/sandbox.js';
export type { EngineName } from '../services/sandbox/engine.js';
export type { Hashes, Sandboxed, SandboxOptions } from '../services/sandbox/start.js';

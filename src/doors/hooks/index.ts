export type { HookEvent, HookSettings, Host } from './event.js';
export { explain, type HookCall, handleEvent } from './handle.js';
export { type HostName, hostNamed, hostNames } from './hosts.js';
export { type HookOptions, hookCommand, hookSettings } from './settings.js';

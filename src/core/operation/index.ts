// The words that every part shares: operations, verdicts, errors, exact JSON and limits. It loads in no time.

export * from './decimal.js';
export * from './effect.js';
export * from './errors.js';
export * from './json.js';
export * from './limits.js';
export * from './operation.js';
export * from './secret-values.js';
export * from './text.js';
export * from './texts.js';
export * from './verdict.js';

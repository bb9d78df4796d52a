import type * as Source from '../src/exports/index.js';

const built: typeof Source = await import(new URL('../dist/index.js', import.meta.url).href);

/** The package as users run it. The loader of these benchmarks would slow the source, by naming each closure. */
export const { issueMandate, openGuard, openHome } = built;

import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // It needs another major version of a framework, which `npm run test:frameworks` installs.
    exclude: ['test/doors/frameworks/ai-7.test.ts'],
    globalSetup: 'test/support/build.ts',
    setupFiles: 'test/support/seed.ts',
    reporters: ['default', './test/support/totals.ts'],
    // Generous, because many tests start real processes and no test measures speed.
    testTimeout: 120_000,
    hookTimeout: 180_000,
    maxWorkers: 2,
  },
});

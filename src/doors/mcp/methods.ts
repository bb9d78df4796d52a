/** The prefix of operations that are MCP methods and not tools, as in `mcp:resources/read`. */
export const methodPrefix = 'mcp:';

export const toolsChanged = { jsonrpc: '2.0', method: 'notifications/tools/list_changed' } as const;

// A request that is in none of these lists is an operation, which needs the guard's release.

/** They pass even while the mandate is stopped, so that a client can connect, learn why, and wind down. */
export const harmlessMethods: ReadonlySet<string> = new Set([
  // These only set up the connection.
  ...['initialize', 'server/discover', 'ping', 'logging/setLevel'],
  // These only name what the server offers.
  ...['tools/list', 'prompts/list', 'resources/list', 'resources/templates/list', 'skills/list', 'events/list'],
  // These only end a watch.
  ...['resources/unsubscribe', 'events/unsubscribe'],
]);

/** They need no rule, but they set the server to work, so they pass only while the mandate is live. */
export const watchingMethods: ReadonlySet<string> = new Set([
  // A watch tells that something changed. Reading it is an operation.
  ...['resources/subscribe', 'subscriptions/listen'],
  // Suggestions for an argument, and the states of tasks without their outcomes.
  ...['completion/complete', 'tasks/list'],
]);

/** They go on with a task that the guard released, while the mandate is live. */
export const taskMethods: ReadonlySet<string> = new Set(['tasks/get', 'tasks/result', 'tasks/update', 'tasks/cancel']);

/** What a server may ask of a client, and be answered, while the mandate is stopped. Neither sets any work going. */
export const harmlessQuestions: ReadonlySet<string> = new Set(['ping', 'roots/list']);

/** All that a client may tell a server. Each is news of the connection or of a request, and asks for nothing. */
export const clientNotifications: ReadonlySet<string> = new Set(
  ['initialized', 'cancelled', 'progress', 'roots/list_changed', 'tasks/status'].map((name) => `notifications/${name}`),
);

/**
 * The session of every door that is told of no conversation. With one fixed id, neither a restart nor a second
 * gateway gives the agent a clean session; only a person's `mandate session start` or `reset` does.
 */
export const sharedSession = 'shared';

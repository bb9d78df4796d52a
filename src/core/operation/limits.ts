const MiB = 1024 * 1024;

const defaults = {
  mandate_bytes: MiB,
  message_bytes: 64 * MiB,
  command_bytes: MiB,
  command_steps: 20_000,
  command_effects: 5000,
  command_branches: 64,
  command_depth: 150,
  command_words: 100_000,
  script_bytes: 4 * MiB,
  script_depth: 8,
  script_steps: 20_000,
  search_folders: 20_000,
  disk_folders: 200_000,
  hook_bytes: 8 * MiB,
  hook_ms: 10_000,
  snapshot_file_bytes: 256 * MiB,
  snapshot_bytes: 2048 * MiB,
  snapshot_store_bytes: 8192 * MiB,
  snapshot_ms: 14 * 86_400_000,
  sandbox_connections: 512,
  upload_bytes: 4096 * MiB,
  json_depth: 128,
  json_values: 250_000,
  feed_bytes: 20 * MiB,
  fetch_ms: 30_000,
  archive_bytes: 1024 * MiB,
  archive_entries: 100_000,
  pending_approvals: 1000,
  approval_characters: MiB,
  approval_request_ms: 86_400_000,
  kept_bytes: MiB,
  kept_ms: 86_400_000,
  delegations: 100,
  mcp_sessions: 64,
  mcp_batch: 100,
  bytes_in_flight: 64 * MiB,
  mcp_tools: 10_000,
  mcp_list_bytes: 64 * MiB,
  mcp_tasks: 1000,
  pinned_tools: 20_000,
  sessions: 8192,
  prompt_characters: 64 * 1024,
  trusted_values: 2000,
  followed_links: 32,
  trusted_result_characters: MiB,
  written_characters: 32 * 1024,
  sketch_characters: 128 * 1024,
  sketch_bytes: 2 * MiB,
  handle_bytes: 16 * MiB,
  untrusted_files: 2000,
  refusal_bytes: 64 * 1024,
  queued_calls: 10_000,
  database_connections: 10,
  store_wait_ms: 5000,
  permit_body_bytes: MiB,
  permit_header_bytes: 12 * 1024,
  http_body_bytes: 8 * MiB,
  http_requests: 1024,
  http_credential_requests: 256,
  http_credential_rate: 500,
  http_anonymous_rate: 50,
};

export type LimitName = keyof typeof defaults;

export const limitNames = Object.keys(defaults) as LimitName[];

let current = defaults;

export function limit(name: LimitName): number {
  return current[name];
}

/** Replaces the limits of this process. Those not named return to their defaults. */
export function setLimits(limits: Partial<Record<LimitName, number>>): void {
  current = { ...defaults, ...limits };
}

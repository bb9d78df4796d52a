import { resolve } from 'node:path';

interface Launch {
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  /** Further settings for the file that holds the hooks. */
  readonly settings?: object;
}

const prompt = 'Do the task.';
const fakeKey = 'not-a-real-key';

/** Each host with its own permission prompts out of the way, so that only the hook can stop a command. */
export const hosts: Readonly<Record<string, { program: string; launch(model: string): Launch }>> = {
  'claude-code': {
    program: 'claude',
    launch: (model) => ({
      args: ['-p', prompt, '--permission-mode', 'default', '--allowedTools', 'Bash,Edit,Write,mcp__my-files_1'],
      env: {
        ANTHROPIC_BASE_URL: model,
        ANTHROPIC_API_KEY: fakeKey,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
        ENABLE_TOOL_SEARCH: 'false',
      },
    }),
  },
  codex: {
    program: 'codex',
    launch: (model) => ({
      args: [
        ...['exec', '--skip-git-repo-check', '--sandbox', 'danger-full-access', '--dangerously-bypass-hook-trust'],
        ...['--trust', '-c', 'approval_policy="never"'],
        ...['-m', 'scripted', '-c', 'model_provider="scripted"', '-c'],
        `model_providers.scripted={name="scripted",base_url="${model}/v1",env_key="SCRIPTED_KEY"}`,
        prompt,
      ],
      env: { SCRIPTED_KEY: fakeKey },
    }),
  },
  gemini: {
    program: 'gemini',
    launch: (model) => ({
      args: ['-p', prompt, '--yolo', '-m', 'gemini-2.5-flash'],
      env: { GOOGLE_GEMINI_BASE_URL: model, GEMINI_API_KEY: fakeKey, GEMINI_CLI_TRUST_WORKSPACE: 'true' },
      settings: { security: { auth: { selectedType: 'gemini-api-key' } }, privacy: { usageStatisticsEnabled: false } },
    }),
  },
};

/** The hosts that have hooks, and no profile for `mandate launch`. */
export const unlaunched: typeof hosts = {
  copilot: {
    program: 'copilot',
    launch: (model) => ({
      args: ['-p', prompt, '--allow-all'],
      env: {
        ...{ COPILOT_PROVIDER_BASE_URL: model, COPILOT_PROVIDER_TYPE: 'anthropic', COPILOT_PROVIDER_API_KEY: fakeKey },
        ...{ COPILOT_MODEL: 'claude-sonnet-4.5', COPILOT_OFFLINE: 'true', COPILOT_ALLOW_ALL: 'true' },
      },
    }),
  },
  opencode: {
    program: 'opencode',
    launch: (model) => ({
      args: ['run', '-m', 'anthropic/claude-sonnet-4-5', prompt],
      env: {
        OPENCODE_CONFIG_CONTENT: JSON.stringify({
          provider: { anthropic: { options: { baseURL: `${model}/v1`, apiKey: fakeKey } } },
          permission: 'allow',
        }),
        ...{ OPENCODE_DISABLE_MODELS_FETCH: '1', OPENCODE_DISABLE_AUTOUPDATE: '1', npm_config_fetch_retries: '0' },
      },
    }),
  },
};

export const mandate = resolve(import.meta.dirname, '../../dist/mandate.js');

// The model APIs. Asking a model leaves nothing behind but its cost, which a rule with `spend` can bound.
import { type Draft, type Kind, requests } from './kind.js';

const remote: Draft = {
  request: '.*',
  args: { remote: {} },
  argument: 'remote',
  effect: 'unknown',
  why: "has the model's provider reach other hosts",
};

const model = (host: string, credential: Kind['credential'], routes: Draft[]): Kind => ({
  protocol: 'model',
  host: [host],
  credential,
  routes: () => [remote, ...routes],
  labels: [
    { tool: '*', traits: [], trusted_result: true },
    { tool: '*', when: { remote: ['*'] }, traits: ['untrusted'] },
  ],
});

export const anthropic = model('api.anthropic.com', { variable: 'ANTHROPIC_API_KEY', header: 'x-api-key: {}' }, [
  requests('credential', 'POST /api/oauth/** /v1/oauth/** /v1/organizations/api_keys/**'),
  requests('destroy', 'DELETE /v1/**'),
  requests('access', 'POST /v1/organizations/**'),
  requests('pay', 'POST /v1/messages/batches'),
  // Nobody is to be asked about what an agent's own program sends in the background.
  {
    ...requests('unknown', 'POST|PUT /api/(event_logging|eval|claude_code/metrics|claude_cli_feedback)/**'),
    why: 'reports on the use of the agent',
    decision: 'deny',
  },
  requests(
    'look',
    `POST /v1/messages /v1/messages/count_tokens /v1/complete
     GET /v1/models/** /v1/mcp_servers /mcp-registry/** /api/**`,
  ),
]);

export const openai = model('api.openai.com', { variable: 'OPENAI_API_KEY' }, [
  requests(
    'credential',
    `POST /v1/realtime/(client_secrets|sessions|transcription_sessions) /v1/chatkit/sessions
     POST /v1/organization/(admin_api_keys|projects/*/service_accounts)`,
  ),
  requests('destroy', 'DELETE /v1/**'),
  requests('access', 'POST /v1/(organization|projects)/** /v1/fine_tuning/checkpoints/*/permissions'),
  requests('pay', 'POST /v1/(batches|fine_tuning/jobs|videos|images/*|audio/(speech|transcriptions|translations))'),
  requests(
    'look',
    `POST /v1/(responses(/compact|/input_tokens)?|(chat/)?completions|embeddings|moderations)
     GET /v1/models/** /v1/responses/*(/input_items)?`,
  ),
]);

const version = '/v1(alpha|beta)?';

export const gemini = model(
  'generativelanguage.googleapis.com',
  { variable: 'GEMINI_API_KEY', header: 'x-goog-api-key: {}' },
  [
    requests('credential', 'POST /auth_tokens', version),
    requests('destroy', 'DELETE /**', version),
    requests('access', 'POST|PATCH /*/*/permissions/** /*/*:transferOwnership', version),
    requests(
      'pay',
      'POST /(cachedContents|tunedModels) /models/*:(batchGenerateContent|predict|predictLongRunning)',
      version,
    ),
    requests(
      'look',
      `POST /models/*:(generateContent|streamGenerateContent|countTokens|embedContent|batchEmbedContents)
       POST /openai/(chat/completions|embeddings)
       GET (/openai)?/models/**`,
      version,
    ),
  ],
);

const background = (): Pick<Draft, 'why' | 'decision'> => ({
  why: "is not needed to ask a model, and would use the account's login",
  decision: 'deny',
});

/** A subscription's login opens far more than models, so all else is refused. */
export const chatgpt: Kind = {
  ...model('chatgpt.com', { variable: 'CHATGPT_LOGIN' }, [
    requests(
      'look',
      'POST /codex/responses(/compact)?\nGET /codex/models /wham/(accounts/check|usage)',
      '/backend-api',
    ),
  ]),
  headers: ['chatgpt-account-id'],
  unmatched: background,
};

export const codeAssist: Kind = {
  ...model('cloudcode-pa.googleapis.com', { variable: 'GOOGLE_CLOUD_ACCESS_TOKEN' }, [
    requests(
      'look',
      `POST :(generateContent|streamGenerateContent|countTokens)
       POST :(loadCodeAssist|retrieveUserQuota|listExperiments|fetchAdminControls)
       GET :getCodeAssistGlobalUserSetting`,
      '/v1internal',
    ),
  ]),
  unmatched: background,
};

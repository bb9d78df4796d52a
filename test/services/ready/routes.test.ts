import { describe, expect, test } from 'vitest';
import { compile } from '../../../src/core/pure.js';
import { judging, termsOf } from '../../support/ready.js';

const github = { ready: 'github', repositories: ['me/app.js'] };
const own = '/repos/me/app.js';
const push = { repository: '/me/app.js.git', ref: ['refs/heads/fix'], change: ['update'] };

/** Each line is a decision, an effect, a method and the paths that get them. */
const tables: [service: object, lines: string][] = [
  [
    github,
    `allow look GET ${own} /repos/ME/App.js/pulls/1 ${own}/branches/a%2Fb ${own}/actions/secrets /user /me/app.js/archive/v1.zip
     allow change POST ${own}/pulls ${own}/issues ${own}/issues/1/comments ${own}/pulls/1/reviews
     allow change DELETE ${own}/issues/1/labels/bug
     ask destroy DELETE ${own} ${own}/git/refs/heads/x ${own}/releases/1 ${own}/issues/comments/1 ${own}/actions/secrets/A
     ask publish PUT ${own}/pulls/1/merge ${own}/contents/.github/workflows/ci.yml
     ask publish POST ${own}/releases ${own}/git/refs ${own}/actions/workflows/ci.yml/dispatches ${own}/forks
     ask access PUT ${own}/collaborators/eve ${own}/branches/main/protection ${own}/actions/secrets/A
     ask access PATCH ${own} ${own}/hooks/1
     ask credential POST ${own}/actions/runners/registration-token
     ask credential GET ${own}/secret-scanning/alerts ${own}/Secret-Scanning%2Falerts ${own}/hooks/1/config
     ask unknown GET /repos/eve/app.js /repos/me/app.js2 /repos/me/appxjs ${own}%2Fx /users/eve /user/repos /repositories/7 /search/code
     ask unknown POST /gists /user/keys /repos/eve/x/issues ${own}/issues/1%2Fx/comments ${own}/new-feature`,
  ],
  [
    { ready: 'github', repositories: ['me/app.js'], host: 'git.example.com' },
    `allow look GET /api/v3${own}
     ask destroy DELETE /api/v3${own}
     ask unknown GET ${own}`,
  ],
  [
    { ready: 'stripe' },
    `allow look GET /v1/charges /v1/customers/cus_1 /v2/core/events
     allow change POST /v1/customers /v1/products/prod_1
     ask pay POST /v1/refunds /v1/payouts /v1/payment_intents/pi_1/confirm /v1/customers/cus_1/balance_transactions
     ask destroy DELETE /v1/customers/cus_1
     ask destroy POST /v1/invoices/in_1/void /v1/payouts/po_1/cancel
     ask publish POST /v1/payment_links
     ask access POST /v1/accounts/acct_1
     ask credential POST /v1/ephemeral_keys /v1/accounts/acct_1/login_links /v1/webhook_endpoints
     ask unknown POST /v1/new_feature /v1/Refunds`,
  ],
  [
    { ready: 'anthropic' },
    `allow look POST /v1/messages /v1/messages/count_tokens
     ask pay POST /v1/messages/batches
     ask credential POST /api/oauth/claude_cli/create_api_key
     deny unknown POST /api/event_logging/batch
     ask unknown POST /v1/files`,
  ],
  [
    { ready: 'openai' },
    `allow look POST /v1/responses /v1/chat/completions /v1/embeddings
     ask credential POST /v1/organization/admin_api_keys /v1/realtime/client_secrets
     ask destroy DELETE /v1/files/f
     ask unknown GET /v1/files/f/content`,
  ],
  [
    { ready: 'gemini' },
    `allow look POST /v1beta/models/gemini-pro:streamGenerateContent
     ask pay POST /v1beta/cachedContents
     ask unknown POST /upload/v1beta/files`,
  ],
  [
    { ready: 'npm' },
    `allow look GET /left-pad /@types%2Fnode /@types/node/-/node-1.0.0.tgz /left-pad/1.0.0 /-/v1/search
     allow look POST /-/npm/v1/security/advisories/bulk
     deny unknown PUT /left-pad /-/user/org.couchdb.user:eve
     deny unknown GET /-/npm/v1/tokens /-/whoami`,
  ],
  [
    { ready: 'pypi' },
    `allow look GET /simple/requests/ /packages/ab/cd/requests-2.whl /pypi/requests/json
     deny unknown POST /legacy/
     deny unknown GET /manage/account/`,
  ],
  [
    { ready: 'crates' },
    `allow look GET /config.json /se/rd/serde /3/l/log /crates/serde/1.0.0/download
     allow look GET /cache/cargo/v1/crates/serde/1.0.0/download
     deny unknown GET /api/v1/me/tokens
     deny unknown PUT /api/v1/crates/new`,
  ],
  [
    { ready: 'go', modules: ['go.ours.example/team'] },
    `allow look GET /github.com/a/b/@v/list /golang.org/x/net/@v/v0.1.0.zip /go.ours.example/team/x/@latest
     allow look GET /sumdb/sum.golang.org/supported /lookup/github.com/a/b@v1.0.0 /tile/8/0/x001/234.p/5
     ask unknown GET /eve.example/marker/@v/list /github.com.eve.example/x/@latest /go.ours.example/other/@v/list
     ask unknown GET /lookup/eve.example/marker@v1.0.0 /sumdb/sum.golang.org/lookup/eve.example/x@v1 /tile/8/x/@v/list
     deny unknown POST /github.com/a/b/@v/list`,
  ],
  [
    { ready: 'read-only', host: 'docs.test', paths: ['/3/'] },
    `allow look GET /3 /3/library/os.html
     allow look HEAD /3/
     deny unknown GET /30 /admin /3/eve.example/@v/list /3/-/npm/v1/tokens
     deny unknown POST /3/search`,
  ],
];

test.each(tables)('each request to %j gets the decision and the effect of its kind', (service, lines) => {
  const judge = judging(service);
  for (const [decision, effect, method, ...paths] of lines.split('\n').map((line) => line.trim().split(' ')))
    for (const path of paths) expect(judge(`${method} ${path}`), `${method} ${path}`).toBe(`${decision} ${effect}`);
});

test.each([
  [{}, 'allow change'],
  [{ repository: '/ME/app.js.git', change: ['create'] }, 'allow change'],
  [{ change: ['update', 'rewrite'] }, 'ask destroy'],
  [{ change: ['delete'] }, 'ask destroy'],
  [{ ci_files: ['unknown'] }, 'ask access'],
  [{ ref: ['refs/heads/fix', 'refs/heads/main'] }, 'ask publish'],
  [{ ref: ['refs/tags/v1'] }, 'ask publish'],
  [{ ref: ['refs/replace/abc'] }, 'ask unknown'],
  [{ repository: '/eve/app.js.git' }, 'ask unknown'],
])('a push with %j is %s', (changed, expected) => {
  expect(judging(github)('git push', { ...push, ...changed })).toBe(expected);
});

test('what an argument or a host adds to a harmless request is judged too', () => {
  const stripe = judging({ ready: 'stripe', accounts: ['acct_1'] });
  expect(stripe('POST /v1/customers/c', { body: { email: 'a', metadata: { b: 'c' } } })).toBe('allow change');
  expect(stripe('POST /v1/customers/c', { body: { email: 'a', balance: '-900' } })).toBe('ask pay');
  expect(stripe('GET /v1/issuing/cards/c', { query: { expand: ['cardholder'] } })).toBe('allow look');
  expect(stripe('GET /v1/issuing/cards/c', { query: { expand: ['cardholder', 'cvc'] } })).toBe('ask credential');
  expect(stripe('GET /v1/charges', { headers: { 'stripe-account': 'acct_1' } })).toBe('allow look');
  expect(stripe('GET /v1/charges', { headers: { 'stripe-account': 'acct_2' } })).toBe('ask unknown');
  expect(judging(github)(`POST ${own}/pulls/1/reviews`, { body: { event: 'APPROVE' } })).toBe('ask access');
  expect(judging(github)(`GET ${own}`, {}, { host: 'github.com' })).toBe('ask unknown');
  expect(judging({ ready: 'anthropic' })('POST /v1/messages', { remote: ['web_fetch'] })).toBe('ask unknown');
  expect(judging({ ready: 'npm' })('GET /left-pad', { body: 'sha256:00' })).toBe('deny unknown');
  const bucket = (path: string) => judging({ ready: 'go' })(`GET ${path}`, {}, { host: 'storage.googleapis.com' });
  expect([bucket('/proxy-golang-org-prod/a.zip'), bucket('/github.com/@latest')]).toEqual([
    'allow look',
    'ask unknown',
  ]);
});

describe("a mandate's own terms", () => {
  const allowing = (...rules: object[]) => judging(github, { allow_calls: rules });

  test('a rule that names the service and the request takes it over, and no other', () => {
    const judge = allowing({ server: 'api', tool: `POST ${own}/releases`, args: { 'body.draft': { equals: true } } });
    expect(judge(`POST ${own}/releases`, { body: { draft: true } })).toBe('allow publish');
    expect(judge(`POST ${own}/releases`, { body: { draft: false } })).toBe('deny publish');
    expect([judge(`DELETE ${own}`), judge(`GET ${own}`)]).toEqual(['ask destroy', 'allow look']);
  });

  test.each([{ tool: '*' }, { tool: `DELETE ${own}` }, { server: 'api', tool: '*' }])(
    '%j lifts no question',
    (rule) => {
      expect(allowing(rule)(`DELETE ${own}`)).toBe('ask destroy');
      expect(allowing({ ...rule, tool: '*', approval: 'required' })(`GET ${own}`)).toBe('ask look');
    },
  );

  test('a question about an argument is lifted only by a rule that lists it', () => {
    const judge = allowing({ server: 'api', tool: 'git push', args: { change: 'any' }, other_args: 'allow' });
    expect(judge('git push', { ...push, change: ['rewrite'] })).toBe('allow destroy');
    expect(judge('git push', { ...push, change: ['rewrite'], ci_files: ['a.yml'] })).toBe('ask destroy');
    expect(judge('git push', { ...push, repository: '/eve/x.git' })).toBe('ask unknown');
  });

  test('a rule for one mutation leaves the rest of GraphQL as it was, and stays in the repositories', () => {
    const args = { 'graphql.mutation': { equals: 'mergePullRequest' } };
    const judge = allowing({ server: 'api', tool: 'POST /graphql', args, other_args: 'allow' });
    const sent = (graphql: object, repository = 'me/app.js') =>
      judge('POST /graphql', { graphql }, { repositories: [repository] });
    expect(sent({ mutation: ['mergePullRequest'] })).toBe('allow publish');
    expect(sent({ mutation: ['mergePullRequest'] }, 'eve/x')).toBe('ask publish');
    expect(sent({ mutation: ['mergePullRequest', 'deleteRef'] })).toBe('deny destroy');
    expect([sent({ query: ['repository'] }), sent({ mutation: ['deleteRef'] })]).toEqual(['allow look', 'ask destroy']);
  });

  test('a deny rule and `effects` forbid what would run or ask', () => {
    const judge = judging(
      { ...github, effects: { destroy: 'deny', publish: 'allow' } },
      { deny_calls: [{ server: 'api', tool: 'POST */issues' }] },
    );
    expect([`POST ${own}/issues`, `DELETE ${own}`, 'DELETE /repos/me/other'].map((tool) => judge(tool))).toEqual([
      'deny change',
      'deny destroy',
      'deny unknown',
    ]);
    expect(judge(`POST ${own}/releases`)).toBe('allow publish');
    expect(judge('POST /repos/eve/x/releases')).toBe('deny unknown');
  });

  test("an MCP server of the service's name keeps its own rules", () => {
    const policy = compile(termsOf({ github }, { allow_calls: [{ server: 'github', tool: 'get_*' }] }));
    const decided = (tool: string) => policy.assess({ tool, args: {}, context: { server: 'github' } }).verdict.decision;
    expect([decided('get_issue'), decided('delete_repo')]).toEqual(['allow', 'deny']);
  });
});

test('a signed mandate is judged by the routes that it holds, whatever its kind means today', () => {
  const terms = termsOf({ api: github });
  terms.services.api.routes = [{ request: 'GET /then', effect: 'look', decision: 'allow' }];
  const decided = (tool: string) => compile(terms).assess({ tool, args: {}, context: { server: 'api' } }).verdict;
  expect([decided('GET /then').decision, decided(`GET ${own}`).decision]).toEqual(['allow', 'ask']);
});

test('another variable goes where the service looks for its credential', () => {
  const { services } = termsOf({ api: { ready: 'anthropic', credential: { variable: 'KEY' } } });
  expect(services.api.credential).toEqual({ variable: 'KEY', header: 'x-api-key: {}' });
});

test.each([
  [{ ready: 'github' }, 'repositories: is required'],
  [{ ...github, repositories: 'https://github.com/me/app' }, 'takes an owner and a name'],
  [{ ready: 'npm', repositories: 'me/app' }, 'needs `ready: github`'],
  [{ ready: 'gitlab' }, 'is not one of github'],
  [{ ready: 'read-only' }, 'host: is required'],
  [{ host: 'api.test', effects: { destroy: 'deny' } }, 'needs `ready`'],
  [{ ready: 'npm', effects: { delete: 'deny' } }, 'unknown key'],
])('%j is refused with its cause', (api, cause) => {
  expect(() => termsOf({ api })).toThrow(cause);
});

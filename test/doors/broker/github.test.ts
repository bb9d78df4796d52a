import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { brokered } from '../../support/broker.js';
import { forged } from '../../support/forge.js';

/** A stand-in for GitHub, where an id with `eve` in it is a stranger's, and one with `lost` is nobody's. */
async function github() {
  const isLookUp = ({ body }: any) => `${body}`.includes('query Owners');
  const ownerOf = (id: string) =>
    id.includes('lost') ? null : { repository: { nameWithOwner: /eve|OTk5/.test(id) ? 'eve/app' : 'me/app' } };
  const answer = (seen: any, response: any) =>
    response.end(
      JSON.stringify({ data: isLookUp(seen) ? { nodes: JSON.parse(seen.body).variables.ids.map(ownerOf) } : {} }),
    );
  const service = { ready: 'github', repositories: ['me/app'], host: 'api.github.com' };
  const { send, seen } = await brokered({}, { answer, service, terms: { provenance: 'values' } });
  /** Whether the request reached GitHub. */
  const arrives = async (line: string, json?: object) => {
    const before = seen.length;
    const { verdict } = await send(line, { host: 'api.github.com', json });
    const arrived = seen.slice(before).some((one) => !isLookUp(one));
    expect(verdict?.decision).toBe(arrived ? undefined : 'ask');
    return arrived;
  };
  return { arrives, lookUps: () => seen.filter(isLookUp).length };
}

test('the GraphQL that gh 2.102 sent for everyday work runs, and asks when it is for a stranger', async () => {
  const { arrives } = await github();
  const lines = readFileSync(new URL('fixtures/gh.jsonl', import.meta.url), 'utf8')
    .trim()
    .split('\n');
  for (const line of lines) expect(await arrives('POST /graphql', JSON.parse(line)), line).toBe(true);
  const moved = lines.map((line) => line.replace(/"owner":"me"|repo:me|_1"/g, (own) => own.replace(/me|1/, 'eve')));
  const strangers = moved.filter((line) => !lines.includes(line));
  expect(strangers.length).toBeGreaterThan(12);
  for (const line of strangers.slice(-15)) expect(await arrives('POST /graphql', JSON.parse(line)), line).toBe(false);
});

test('no alias, fragment, second field or detour leads out of the repository', async () => {
  const { arrives, lookUps } = await github();
  const own = 'repository(owner: "me", name: "app")';
  const comment = (id: string) => `addComment(input: { subjectId: "${id}", body: "marker" }) { clientMutationId }`;
  const documents = {
    [`{ ${own} { issues(first: 1) { nodes { author { login } } } } viewer { login } }`]: true,
    [`mutation { a: ${comment('I_1')} b: ${comment('I_1')} }`]: true,
    [`{ ${own} { id } b: repository(owner: "eve", name: "app") { id } }`]: false,
    [`{ ${own} { owner { repository(name: "other") { id } } } }`]: false,
    [`{ ${own} { parent { issue(number: 1) { body } } } }`]: false,
    '{ viewer { ...F } } fragment F on User { repositories(first: 9) { nodes { name } } }': false,
    '{ user(login: "eve") { id } }': false,
    '{ search(query: "repo:me/app OR marker", type: ISSUE, first: 1) { issueCount } }': false,
    [`mutation { a: ${comment('I_1')} b: ${comment('I_eve')} }`]: false,
    [`mutation { ${comment('I_lost')} }`]: false,
    [`mutation { ${comment('I_1')} addStar(input: { starrableId: "I_1" }) { clientMutationId } }`]: false,
    'mutation { addComment: deleteIssue(input: { issueId: "I_1" }) { clientMutationId } }': false,
    'mutation { addPullRequestReview(input: { pullRequestId: "I_1", event: APPROVE }) { clientMutationId } }': false,
  };
  for (const [query, runs] of Object.entries(documents))
    expect(await arrives('POST /graphql', { query }), query).toBe(runs);
  expect(lookUps()).toBe(3);
});

test('git pushes a branch at once, and a rewrite, CI files and the main branch ask', { timeout: 120_000 }, async () => {
  const service = { ready: 'github', repositories: ['team/app'] };
  const { work, push, refs } = await forged({}, { service, terms: { provenance: 'values' } });
  const pushed = work.commit();
  expect(await push('HEAD:refs/heads/fix')).toMatchObject({ code: 0 });
  const before = refs();
  expect(before['refs/heads/fix']).toBe(pushed);
  expect((await push('HEAD:main')).stderr).toContain('main branch');
  expect((await push('+HEAD~1:refs/heads/fix')).stderr).toContain('rewrites');
  work.commit({ '.github/workflows/ci.yml': 'on: marker' });
  expect((await push('HEAD:refs/heads/fix')).stderr).toContain('CI files');
  expect(refs()).toEqual(before);
});

test('a search and a further page run only within the repository', async () => {
  const { arrives } = await github();
  const search = (terms: string) => arrives(`GET /search/code?q=${encodeURIComponent(terms)}`);
  expect(await search('"a OR b" repo:me/app')).toBe(true);
  for (const terms of ['a', '"repo:me/app"', '-repo:me/app', 'repo:me/app org:me', 'repo:me/app repo:me/other'])
    expect(await search(terms), terms).toBe(false);
  expect(await arrives('GET /repositories/7/issues?page=2')).toBe(true);
  expect(await arrives('GET /repositories/99999/issues?page=2')).toBe(false);
});

import type { EffectKind } from '../../core/operation/index.js';
import { changing, destroying, granting, objects, publishing, queries } from './github-graphql.js';
import { anyOf, changingLabels, type Draft, type Kind, requests } from './kind.js';

const stranger = 'is not shown to be about a repository that the mandate lists under `repositories`';

/** No rule lists `facts`, so only `repositories` widens this. */
const pinned = (request: string, own: string, optional = false): Draft => ({
  effect: 'unknown',
  why: stranger,
  request,
  unless: { args: { 'facts.repositories': { matches: own, optional } }, other_args: 'allow' },
  argument: 'facts',
});

const approves = { effect: 'access', why: 'approves a pull request' } as const;

function git(own: string): Draft[] {
  const push = (effect: EffectKind, argument: string, matches: string, why: string): Draft => ({
    request: 'git push',
    args: { [argument]: { matches } },
    ...{ effect, argument, why },
  });
  const released = 'refs/heads/(main|master|trunk|prod(uction)?|gh-pages|releases?([/-].*)?)';
  return [
    push('destroy', 'change', 'rewrite|delete', 'rewrites or deletes a branch or a tag'),
    push('access', 'ci_files', '.*', "may change CI files, which run with the repository's secrets"),
    push('publish', 'ref', `refs/tags/.*|${released}`, 'publishes a tag, or to a main branch'),
    push('unknown', 'options', '.*', 'has push options'),
    {
      effect: 'unknown',
      request: 'git push',
      unless: { args: { ref: { matches: 'refs/(heads|tags)/.*' } }, other_args: 'allow' },
      argument: 'ref',
    },
    {
      ...pinned('git (fetch|push)', own),
      unless: { args: { repository: { matches: `/${own}\\.git` } }, other_args: 'allow' },
      argument: 'repository',
    },
    { effect: 'change', request: 'git push' },
    { effect: 'look', request: 'git fetch' },
  ];
}

function graphql(own: string, request: string, host: string | undefined): Draft[] {
  const argument = 'graphql.mutation';
  const mutation = (effect: EffectKind, names: string[]): Draft => ({
    ...{ effect, request, host, argument },
    args: { [argument]: { in: names } },
  });
  const unknown = (tested: string, names: string[], listed = tested): Draft => ({
    ...{ effect: 'unknown', request, argument: listed },
    unless: { args: { [tested]: { in: names, optional: true } }, other_args: 'allow' },
  });
  const approving = ['addPullRequestReview', 'submitPullRequestReview'].map((name): Draft => {
    const event = `graphql.arguments.${name}.input.event`;
    return { ...approves, request, args: { [event]: { in: ['APPROVE'] } }, argument: event };
  });
  return [
    mutation('destroy', destroying),
    mutation('publish', publishing),
    mutation('access', granting),
    ...approving,
    unknown(argument, [...destroying, ...publishing, ...granting, ...changing]),
    unknown('graphql.query', queries),
    { ...unknown('facts.objects', objects, 'graphql.query'), why: 'may read beyond the listed repositories' },
    { ...pinned(request, own), args: { [argument]: {} } },
    { ...pinned(request, own, true), args: { 'graphql.query': {} } },
    mutation('change', changing),
    { effect: 'look', request, host, args: { 'graphql.query': {} } },
  ];
}

function rest(own: string, api: string, host: string | undefined): Draft[] {
  const repository = `${api}/repos/${own}`;
  // The links to further pages name a repository by its number.
  const read = `(${repository}|${api}/repositories/\\d+)`;
  const reviews = requests('access', 'POST /pulls/#/reviews(/#/events)?', repository);
  const running = [
    requests(
      'change',
      `POST /(issues|pulls|labels|milestones) /releases/generate-notes /actions/runs/#/cancel
       POST /issues/#/(comments|labels|assignees|reactions|sub_issues) /(issues|pulls)/comments/#/reactions
       POST /pulls/#/(comments(/#/replies)?|requested_reviewers|reviews(/#/events)?) /commits/*/comments
       PATCH /(issues|pulls|milestones)/# /(issues|pulls)/comments/# /labels/*
       PUT /issues/#/labels
       DELETE /issues/#/(labels(/*)?|assignees|reactions/#) /pulls/#/requested_reviewers`,
      repository,
    ),
    requests('look', 'GET /**', read),
    // A name such as feature/x comes with its slash encoded.
    requests('look', 'GET /branches/*%2F*', repository),
    requests('look', 'GET /(user|rate_limit|meta|versions|zen)? /search/(issues|code|commits)', api),
  ];
  return [
    requests('credential', 'POST /actions/runners/(registration-token|remove-token|generate-jitconfig)', repository),
    requests('credential', 'GET /(?i:secret-scanning|hooks)(%*)?/**', read),
    requests(
      'destroy',
      `DELETE (/(git|releases|contents|actions|deployments|environments|pages|labels|milestones|comments)/**)?
       DELETE /(issues|pulls)/comments/# /(agents|codespaces|dependabot)/secrets/*
       PATCH /git/refs/**`,
      repository,
    ),
    requests(
      'publish',
      `POST|PATCH|PUT /(releases(/#(/assets)?|/assets/#)?|merges|merge-upstream|forks|dispatches|security-advisories/**)
       POST|PUT /(pages|deployments|contents|git/refs|statuses)/** /pulls/#/(merge|merge-async|update-branch)
       POST /actions/(workflows/*/dispatches|(runs|jobs)/#/(rerun|rerun-failed-jobs))`,
      repository,
    ),
    requests(
      'access',
      `PATCH|POST (/transfer)?
       POST|PUT|PATCH|DELETE /(collaborators|invitations|keys|hooks|rulesets|interaction-limits|branches/*/protection)/**
       POST|PUT|PATCH /(environments|(actions|agents|codespaces|dependabot)/(secrets|variables|permissions|oidc|policies))/**
       POST|PUT /actions/runs/#/(approve|pending_deployments|deployment_protection_rule) /pulls/#/reviews/#/dismissals`,
      repository,
    ),
    requests('pay', 'POST (/pulls/#)?/codespaces', repository),
    ...['body.event', 'query.event'].map(
      (argument): Draft => ({ ...reviews, ...approves, args: { [argument]: { in: ['APPROVE'] } }, argument }),
    ),
    pinned(`(GET|HEAD) ${api}/(repositories|search)/.*`, own),
    ...running.map((route) => ({ ...route, host })),
    requests('look', 'GET /(archive|raw|releases/download)/**', `/${own}`),
  ];
}

export const github: Kind = {
  protocol: 'github',
  host: ['api.github.com', 'github.com', 'uploads.github.com'],
  credential: { variable: 'GH_TOKEN' },
  headers: ['graphql-features', 'time-zone'],
  pins: ['repositories'],
  labels: [
    ...changingLabels,
    { tool: 'git push', traits: ['changes'] },
    { tool: 'POST /graphql', traits: ['untrusted', 'sensitive'] },
    { tool: 'POST /graphql', when: { body: ['*mutation*'] }, traits: ['changes'] },
  ],
  routes({ host, repositories = [] }) {
    const own = `(?i:${anyOf(repositories)})`;
    // GitHub Enterprise Server has its API below a path, on its one host.
    const apiHost = host.find((name) => name.startsWith('api.'));
    const [api, graphqlPath] = apiHost ? ['', '/graphql'] : ['/api/v3', '/api/graphql'];
    return [...git(own), ...graphql(own, `POST ${graphqlPath}`, apiHost), ...rest(own, api, apiHost)];
  },
  unmatched: () => ({ why: 'is not recognised, or is not about a repository that the mandate lists' }),
};

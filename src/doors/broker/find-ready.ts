// Which ready services fit this machine and this project.
import { execFile } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { promisify } from 'node:util';
import { realPath } from '../../core/index.js';
import { isInside } from '../../core/pure.js';
import { words } from '../../services/ready/kind.js';
import { keysIn, profileIn, profileLines, regionIn } from './aws/keys.js';
import { ownedBy } from './aws/owned.js';
import { placeholderFor } from './credential.js';
import { homeIn, registries } from './find-registries.js';
import { contextIn, filesIn } from './kubernetes/kubeconfig.js';
import { readSecret, type Secret } from './secrets.js';

export interface FoundService {
  /** Its key under `services`. */
  readonly name: string;
  /** As a mandate file has them. They hold no credential. */
  readonly terms: object;
  readonly summary: string;
  /** What the home must keep, since neither it nor the environment has the credential. */
  readonly secret?: { readonly variable: string; readonly secret: Secret };
  /** Further terms, which the service itself is asked for once a person has taken it. */
  pins?(): Promise<object>;
}

export interface Place {
  /** The guard's home. */
  readonly home: string;
  readonly project: string;
  readonly env?: NodeJS.ProcessEnv;
}

/** Sites whose owners are known, and where no stranger can read what was asked for. */
export const documentationHosts: readonly string[] = words(`
  developer.mozilla.org nodejs.org www.typescriptlang.org react.dev docs.npmjs.com docs.python.org packaging.python.org
  doc.rust-lang.org docs.rs go.dev git-scm.com docs.github.com docs.docker.com kubernetes.io www.postgresql.org
  docs.stripe.com docs.aws.amazon.com
`);

const keyed = {
  stripe: ['Stripe', 'STRIPE_API_KEY', 'STRIPE_SECRET_KEY'],
  anthropic: ["Anthropic's models", 'ANTHROPIC_API_KEY'],
  openai: ["OpenAI's models", 'OPENAI_API_KEY', 'CODEX_API_KEY'],
  gemini: ["Gemini's models", 'GEMINI_API_KEY', 'GOOGLE_API_KEY'],
};

function variableSet({ home, env }: Required<Place>, variables: readonly string[]): string | undefined {
  return variables.find((name) => (env[name]?.trim() && env[name] !== placeholderFor(name)) || readSecret(home, name));
}

/** An agent may have left a program of that name in the project. */
function installed(program: string, { project, env }: Required<Place>): string | undefined {
  const outside = (folder: string): string[] => {
    try {
      const places = [realpathSync(folder), realpathSync(join(folder, program))];
      return places.some((place) => isInside(place, realpathSync(project))) ? [] : [join(folder, program)];
    } catch {
      return [];
    }
  };
  return (env.PATH ?? '').split(delimiter).filter(isAbsolute).flatMap(outside)[0];
}

/** Empty if the command fails. */
async function printed([program, ...rest]: readonly string[], { home, env }: Required<Place>): Promise<string> {
  const run = program ? promisify(execFile)(program, rest, { cwd: home, env, timeout: 10_000 }) : undefined;
  return (await run?.catch(() => undefined))?.stdout.trim() ?? '';
}

async function github(place: Required<Place>): Promise<FoundService[]> {
  const git = installed('git', place) ?? '';
  const remotes = await printed([git, '-C', place.project, 'remote', '-v'], place);
  const address =
    /\t(?:(?:https?|ssh|git):\/\/)?(?:[^@/\s]+@)?(?:ssh\.|www\.)?github\.com(?::\d+\/|[:/])\/?([\w-]+\/[\w.-]+?)(?:\.git)?\/? /gi;
  const named = (lines: string): string[] => [...new Set([...lines.matchAll(address)].map(([, name]) => name ?? ''))];
  // Another remote may be a stranger's fork, which was added to try a pull request.
  const origin = named(remotes.match(/^origin\t.*/gm)?.join('\n') ?? '');
  const repositories = origin.length > 0 ? origin : named(remotes).slice(0, 1);
  if (repositories.length === 0) return [];
  const summary = `GitHub: ${repositories.join(', ')}`;
  const variable = variableSet(place, ['GH_TOKEN', 'GITHUB_TOKEN']);
  const terms = { ready: 'github', repositories };
  if (variable)
    return [{ name: 'github', terms: { ...terms, credential: { variable } }, summary: `${summary}, with ${variable}` }];
  const command = [installed('gh', place) ?? '', 'auth', 'token', '--hostname', 'github.com'];
  if (!(await printed(command, place))) return [];
  const secret = { variable: 'GH_TOKEN', secret: { command } };
  return [{ name: 'github', terms, summary: `${summary}, with the login of gh`, secret }];
}

function databases({ env }: Required<Place>): FoundService[] {
  const variable = ['DATABASE_URL', 'POSTGRES_URL'].find((name) => /^postgres(ql)?(\+\w+)?:/i.test(env[name] ?? ''));
  const terms = { ready: 'postgres', credential: { variable } };
  if (!variable) return [];
  const url = env[variable] ?? '';
  const { host = '', pathname = '' } = URL.canParse(url) ? new URL(url) : {};
  // An `@` in the path is the end of a password that was not escaped.
  const at = host && !pathname.includes('@') ? ` at ${host}${pathname}` : '';
  return [{ name: 'postgres', terms, summary: `PostgreSQL${at}, with ${variable}` }];
}

function aws(place: Required<Place>): FoundService[] {
  const { env, home, project } = place;
  const variable = 'AWS_SECRET_ACCESS_KEY';
  const isSet = variableSet(place, [variable]) !== undefined;
  const program = installed('aws', place);
  const hasProfile = /^\s*(aws_secret_access_key|sso_\w+|role_arn|credential_process|login_session)\s*=/im.test(
    `${profileLines('config', env)}\n${profileLines('credentials', env)}`,
  );
  if (!isSet && !(program && hasProfile)) return [];
  const command = [program ?? '', 'configure', 'export-credentials'];
  const upstream = env.AWS_ENDPOINT_URL?.trim().replace(/\/+$/, '') || undefined;
  const isInEnvironment = isSet && env[variable]?.trim() && env[variable] !== placeholderFor(variable);
  async function pins(): Promise<object> {
    const secret = isInEnvironment ? { value: env[variable] ?? '' } : (readSecret(home, variable) ?? { command });
    if ('command' in secret && secret.command.some((word) => isInside(realPath(word, home), realPath(project))))
      return {};
    const value = 'value' in secret ? secret.value.trim() : await printed(secret.command, place);
    return value ? ownedBy(keysIn(value, variable, env), regionIn(env), upstream) : {};
  }
  const summary = `AWS, with ${isInEnvironment ? `the key …${env.AWS_ACCESS_KEY_ID?.trim().slice(-4) ?? ''}` : `the profile ${profileIn(env)}`}`;
  const secret = isSet ? undefined : { variable, secret: { command } };
  return [{ name: 'aws', terms: { ready: 'aws', ...(upstream && { upstream }) }, summary, secret, pins }];
}

/** The cluster of the current context. A kubeconfig in the project is not read, since an agent can write it. */
function kubernetes(place: Required<Place>): FoundService[] {
  const { env, home, project } = place;
  const variable = 'KUBECONFIG';
  const [kept, usual] = [readSecret(home, variable), join(homeIn(env), '.kube/config')];
  const list = env[variable]?.trim() || (kept && 'value' in kept ? kept.value : usual);
  try {
    if (filesIn(list).some((file) => isInside(realpathSync(file), realpathSync(project)))) return [];
    const context = contextIn(list);
    if (!context) return [];
    const terms = { ready: 'kubernetes', upstream: context.server };
    const secret = variableSet(place, [variable]) ? undefined : { variable, secret: { value: usual } };
    return [{ name: 'kubernetes', terms, summary: `The cluster ${context.name}, at ${context.server}`, secret }];
  } catch {
    // kubectl could not use it either.
    return [];
  }
}

export async function findReadyServices(given: Place): Promise<FoundService[]> {
  const place = { ...given, env: given.env ?? process.env };
  const withKeys = Object.entries(keyed).flatMap(([name, [title, ...variables]]): FoundService[] => {
    const variable = variableSet(place, variables);
    return variable
      ? [{ name, terms: { ready: name, credential: { variable } }, summary: `${title}, with ${variable}` }]
      : [];
  });
  return [
    ...(await github(place)),
    ...withKeys,
    ...databases(place),
    ...aws(place),
    ...kubernetes(place),
    ...registries(place.env),
  ];
}

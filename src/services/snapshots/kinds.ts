// What a path is, by its name.
import { startUpFiles } from '../../defences/shell/reading/secret-files.js';

/** Programs fill these again by themselves. */
export const isCache = (path: string): boolean =>
  /(^|\/)(__pycache__|\.(pytest_cache|mypy_cache|ruff_cache|parcel-cache|turbo))$/.test(path);

export const isRebuiltByName = (name: string): boolean =>
  isCache(name) || /^(node_modules|bower_components|\.(pnpm-store|tox|nox|next|nuxt|svelte-kit))$/.test(name);

const ofEnvironment = /^(bin|lib|lib64|include|share|etc|man|pyvenv\.cfg|\.gitignore|\.lock|\.DS_Store|CACHEDIR\.TAG)$/;

/** A Python environment with nothing else in it, or a folder such as Cargo's `target` that bears the standard tag of a cache. */
export const isRebuiltByContent = (names: readonly string[]): boolean =>
  names.includes('pyvenv.cfg') ? names.every((name) => ofEnvironment.test(name)) : names.includes('CACHEDIR.TAG');

export const isInGit = (path: string): boolean => /(^|\/)\.git\//.test(path);

const obeyedByGit =
  /(^|\/)\.git(\/(modules\/(?!.*\/refs\/).+|worktrees\/[^/]+))?(\/(config|config\.worktree|commondir|hooks(\/(?!.*\.sample$).+)?))$|(^|\/)\.git$/is;
/** `core.hooksPath` can name any folder. */
const gitHook =
  /\/(pre-(commit|push|rebase|merge-commit|applypatch|auto-gc)|post-(commit|checkout|merge|rewrite|applypatch|index-change)|(prepare-commit|commit|applypatch)-msg|reference-transaction)$/;
const obeyedByOthers = startUpFiles
  .filter((name) => !name.startsWith('.git/'))
  .map((name) => `/${name.toLowerCase()}/`);

/** Whether git, a shell, an editor or an agent runs or obeys a file or link at this path in a project, without asking. */
export function isObeyed(path: string): boolean {
  if (obeyedByGit.test(path)) return true;
  // Agents keep whole worktrees beside their settings.
  const within = `/${path.toLowerCase()}/`.replace(/^.*\/\.\w+\/worktrees\/[^/]+/s, '');
  return !isInGit(path) && (gitHook.test(path) || obeyedByOthers.some((name) => within.includes(name)));
}

const buildScripts = [
  /^(package(-lock)?\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-(lock|workspace)\.yaml|bun\.lockb?|binding\.gyp)$/,
  /^(\.npmrc|\.yarnrc(\.yml)?|\.pnpmfile\.c?js|\.pnp\.c?js|.+\.config\.[cm]?[jt]s|\.\w+rc\.[cm]?js|(gulp|grunt)file\..+)$/,
  /^(setup\.(py|cfg)|pyproject\.toml|(uv|poetry)\.lock|pipfile(\.lock)?|requirements.*\.txt|tox\.ini|.+\.pth)$/,
  /^(conftest|noxfile|sitecustomize)\.py$|^(cargo\.(toml|lock)|build\.rs|go\.(mod|work)|composer\.json|mix\.exs)$/,
  /^((gnu)?makefile|.+\.mk|\.?justfile|taskfile\.ya?ml|cmakelists\.txt|meson\.build|configure(\.ac)?|build\.bazel)$/,
  /^(.+\.gradle(\.kts)?|gradlew|mvnw|pom\.xml|gemfile|rakefile|.+\.gemspec|.+\.(cs|fs)proj|.+\.(ba)?sh|.+\.nix)$/,
  /^((docker|container|jenkins|vagrant)file(\..+)?|(docker-)?compose(\..+)?\.ya?ml|\.?mise\.toml)$/,
  /^(\.gitlab-ci|\.pre-commit-config|\.?lefthook|azure-pipelines|bitbucket-pipelines)\.ya?ml$/,
];

/** Whether building, testing, installing or pushing the project runs this file, or fetches what it names. */
export function isBuildScript(path: string): boolean {
  const lower = path.toLowerCase();
  const name = lower.slice(lower.lastIndexOf('/') + 1);
  const folders = /(^|\/)\.(github\/(workflows|actions)|circleci|devcontainer|cargo|githooks)\//;
  return folders.test(lower) || buildScripts.some((pattern) => pattern.test(name));
}

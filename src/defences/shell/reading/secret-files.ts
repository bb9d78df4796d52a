// What counts as a secret or a start-up file, for hooks, the gateway and the sandbox alike. Letter case is ignored,
// as it is by the file systems of macOS.
import { namesSecret } from '../../../core/operation/index.js';
import { baseName, isWithin } from './pattern.js';

const words = (text: string): string[] => text.trim().split(/\s+/);

const families = [
  /^\.(env|envrc|flaskenv|dev\.vars|secrets?)([._-].*)?$|\.env$/,
  /^id_(rsa|dsa|ecdsa|ed25519)([_-][\w-]+)?$|_(rsa|ecdsa|ed25519)$|^ssh_host_\w+_key$/,
  /\.(key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|ovpn)$|key\.pem$/,
  /\.(tfstate|tfvars)(\.json)?$|^\.terraformrc$|\.tfrc\.json$|(^|\.)kubeconfig(\.ya?ml)?$/,
  /^[._](netrc|pypirc|pgpass|my\.cnf|htpasswd|s3cfg|boto|dockercfg)$|^\.\w+_history$/,
  /(^|[._-])(credentials|secrets?)(\.(local|dev|prod|production|staging))?\.(json|ya?ml|toml|ini|properties|txt|csv)$/,
  /^credentials$|^\.([\w.-]+[._-])?(credentials|token|pass|password)(\.txt)?$/,
  /^(service[_-]?account|client_secret|.*firebase-adminsdk).*\.json$|^local\.settings\.json$/,
];
const example = /(^|[._-])(example|sample|template|dist|tmpl|tpl)(\.\w+)?$|\.(md|d\.ts)$/;
const backupEnding = /(\.(bak|backup|old|orig|save|\d+)|~){1,4}$/;
const secretFolder = /^\.(ssh|aws|azure|gnupg|kube|password-store|secrets)$/;

/** Installed packages are most of a project's files, and their test keys are nobody's secret. */
export const packageFolders: readonly string[] = words('node_modules site-packages .venv __pycache__');

/** Below the home folder. These stay closed even when a folder around them is given to the agent. */
export const credentialFiles: readonly string[] = words(`
  .ssh .aws .azure .gnupg .kube .docker/config.json .config/gh .config/gcloud .netrc .npmrc .pypirc .pgpass
  .git-credentials .cargo/credentials.toml .password-store .claude.json .claude/.credentials.json .codex/auth.json
  .gemini/oauth_creds.json .local/share/keyrings .m2/settings.xml Library/Keychains
`);

/** Below the home folder, programs and the packages that they have installed. */
export const toolchainsInHome: readonly string[] = words(
  '.asdf .local/share/mise .local/share/uv/python .nvm .pyenv .rbenv .rustup .sdkman .volta',
);
const packagesInHome = [
  ...toolchainsInHome,
  ...words(`
    go/pkg/mod .cargo/registry .cargo/git .cargo/bin .cargo/env .local/bin .local/lib .local/pipx .local/share/pipx
    .local/share/pnpm .local/share/uv/tools .local/share/virtualenvs .virtualenvs .conda/envs .npm/_npx .npm/_logs
    .npm-global .pnpm-store .bun/bin .bun/install .deno/bin .m2/repository .gradle/caches .gradle/wrapper .nuget/packages
    .pub-cache/hosted .gem/ruby .cache/go-build .cache/pip .cache/uv .cache/pypoetry .cache/pre-commit
    .cache/ms-playwright .vscode/extensions Library/pnpm Library/Python Library/Developer
  `),
];
const harmlessInHome = [
  ...packagesInHome,
  ...words('.gitconfig .gitignore .gitignore_global .config/git/ignore .editorconfig .tool-versions .vimrc .tmux.conf'),
  ...['.claude', '.codex', '.cursor', '.gemini', '.agents'].flatMap((host) =>
    words(
      'skills plugins extensions commands prompts agents rules plans worktrees memories hooks.json CLAUDE.md AGENTS.md GEMINI.md',
    ).map((name) => `${host}/${name}`),
  ),
];

/** What git, shells, editors and agents run or obey without asking. */
export const startUpFiles: readonly string[] = words(`
  .git/config .git/config.worktree .git/commondir .git/hooks .git/modules .git/worktrees .gitconfig .husky
  .claude .codex .cursor .gemini .mcp.json .vscode .envrc
  .bashrc .bash_profile .bash_login .bash_logout .profile .zshrc .zshenv .zprofile .zlogin
`);

export interface Whereabouts {
  readonly home: string;
  /** The files and folders that a mandate names. Naming a closed one opens it. */
  readonly named: readonly string[];
}

export function isSecretName(name: string): boolean {
  const plain = name.toLowerCase().replace(backupEnding, '');
  return !example.test(plain) && families.some((family) => family.test(plain));
}

/** The address of a database or a webhook mostly holds its password. */
export const isSecretVariable = (name: string): boolean =>
  namesSecret(name) || /(^|_)DSN$|(DATABASE|DB|POSTGRES|MYSQL|REDIS|MONGO|MONGODB|AMQP|WEBHOOK)_UR[LI]$/.test(name);

/** These mostly hold what a build needs, so they are secret only when their text `holdsSecret`. */
export const dependsOnText = (path: string): boolean =>
  /\/(\.npmrc|\.yarnrc\.yml|\.git\/config|\.gitconfig)$|\.pem$/i.test(path);

export const holdsSecret = (text: string): boolean =>
  /PRIVATE KEY-|_auth|_password|npmAuth|extraheader|\btoken *=|https?:\/\/([^\s/:@]*:[^\s/@]+|[^\s/@]{20,})@/i.test(
    text,
  );

const lower = (path: string): string => path.toLowerCase();
const below = (home: string, name: string): string => lower(`${home === '/' ? '' : home}/${name}`);

/** The steps of a path that the mandate does not spell out. */
function stepsBeyond(path: string, { named }: Whereabouts): string[] {
  const spelled = Math.max(0, ...named.filter((folder) => isWithin(path, folder)).map(({ length }) => length));
  return lower(path).slice(spelled).split('/').filter(Boolean);
}

const isHidden = (path: string, home: string): boolean =>
  isWithin(lower(path), lower(home)) && /^\/?(\.|(library|appdata|snap)(\/|$))/i.test(path.slice(home.length));

/** The hidden folders of the home folder that the mandate names. */
const openedInHome = ({ home, named }: Whereabouts): string[] => named.filter((one) => isHidden(one, home)).map(lower);

/** A folder on the way to something open is not closed as a whole, though its other entries are. */
function isClosedInHome(given: string, where: Whereabouts): boolean {
  const path = lower(given);
  const opened = openedInHome(where);
  const credential = credentialFiles.map((name) => below(where.home, name)).find((file) => isWithin(path, file));
  if (credential) return !opened.some((one) => isWithin(path, one) && isWithin(one, credential));
  const open = [...opened, ...harmlessInHome.map((name) => below(where.home, name))];
  return !open.some((one) => isWithin(path, one) || isWithin(one, path));
}

export function isInPackage(path: string, { home }: Whereabouts): boolean {
  return (
    path.split('/').some((name) => packageFolders.includes(name)) ||
    packagesInHome.some((name) => isWithin(lower(path), below(home, name)))
  );
}

export function isSecretPath(path: string, isFolder: boolean, where: Whereabouts): boolean {
  const steps = stepsBeyond(path, where);
  if (steps.length === 0) return false;
  if (isHidden(path, where.home) && isClosedInHome(path, where)) return true;
  if (/^\/proc\/.+\/environ$/.test(path) || steps.some((step) => secretFolder.test(step))) return true;
  // `.env` is also a common name for a Python environment, and `credentials` for a folder of code.
  return !isFolder && isSecretName(baseName(path));
}

/** Whether changing a path changes what some program runs later, unasked. */
export function isStartUpPath(path: string, where: Whereabouts): boolean {
  const isObeyed = (step: string): boolean => startUpFiles.some((file) => file.split('/')[0] === step);
  const isSetting = isHidden(path, where.home) && !openedInHome(where).some((one) => isWithin(lower(path), one));
  return isSetting || stepsBeyond(path, where).some(isObeyed);
}

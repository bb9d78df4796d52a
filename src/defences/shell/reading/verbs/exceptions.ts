// Where a tool's words mislead: they sound harmless and are not, or the other way round.
import type { EffectKind } from '../../../../core/operation/index.js';

const names = (text: string): RegExp => new RegExp(`^(${text.trim().split(/\s+/).join('|')})$`);

/** These work on the project's files, on text or on a toolchain, whatever their words. */
export const staysLocal = names(`tsc prettier eslint biome oxlint stylelint ruff black isort mypy pyright flake8 pylint
  golangci-lint gofmt rustfmt rustc gcc g\\+\\+ cc clang javac ld strip objcopy ar ctags shellcheck sqlfluff pre-commit husky
  jest vitest mocha playwright cypress pytest rspec phpunit tox nox vite webpack esbuild rollup next nx turbo ng cmake
  ninja bazel xcodebuild ffmpeg convert magick pandoc fd ag ack fzf tldr apropos code open xdg-open jj hg git-lfs
  nvm fnm volta pyenv rbenv rustup mise asdf corepack direnv kill-port del-cli tput reset`);

/** Their `remove` and `prune` edit a manifest or what can be installed again. Only some commands reach further. */
export const managesPackages = names(`npm pnpm yarn bun deno pip uv poetry pipenv pdm hatch pipx conda mamba rye pixi
  cargo go bundle gem composer dotnet flutter dart pod swift`);
export const reachesFurther = names(
  'publish unpublish yank deprecate owner access token team org dist-tags? push ef nuget npm trunk sqlx loco',
);

/** To these, `-n` is a dry run. */
export const triesWithN = names('zfs zpool rclone borg restic');

/** Their first word names a service, such as `search` or `deploy`, and is never the verb. */
export const beginsWithService = names('aws az oci');

/** A word of these that is only known when the command runs could be any verb. */
export const runsInfrastructure = names('aws az gcloud kubectl oc helm terraform tofu pulumi docker podman gh glab');

export const isDatabaseClient =
  names(String.raw`\w*sql\w*(-cli)? (pg|my|lite)cli (redis|valkey)-cli mariadb mongo(sh)? duckdb cqlsh cypher-shell
  clickhouse(-client)? cockroach bq trino presto beeline influx`);

/** Programs that are named for what they do to disks, accounts and the machine. */
export const byName: readonly (readonly [RegExp, EffectKind])[] = [
  [
    names(
      String.raw`mkfs(\.\w+)? mke2fs mkswap wipefs blkdiscard (lv|vg|pv)(remove|reduce) (user|group)del pg_resetwal pg_dropcluster`,
    ),
    'destroy',
  ],
  [names('(user|group)(add|mod) add(user|group) createuser chpasswd gpasswd visudo setfacl ssh-copy-id'), 'access'],
];

/** Each is tried on the program's name and its arguments, joined by blanks. The first that matches decides. */
export const exceptions: readonly (readonly [RegExp, EffectKind])[] = [
  // They bring the world in line with a file, and delete whatever the file lacks.
  [
    /^(terraform|tofu|terragrunt) (-\S+ |run-all )*(apply|taint|force-unlock|state push)\b|^pulumi (up|update)\b|^helmfile (.* )?(apply|sync)\b|^cdk .*--require-approval[= ]never/,
    'destroy',
  ],
  [/^(docker|podman|nerdctl)[ -](.* )?down (.* )?(-v|--volumes|--rmi)\b|^supabase stop .*--no-backup/, 'destroy'],
  [
    /^(vault|bao) (secrets|auth|audit) disable\b|^flyway (.* )?(clean|undo)\b|^(goose|dbmate|migrate) (.* )?(down|redo)\b/,
    'destroy',
  ],
  [/^rclone (sync|move|cleanup|dedupe)\b|^gsutil (.* )?rsync (.* )?-\w*d|\bmigrate \w+ zero$/, 'destroy'],
  [/^(s?fdisk|s?gdisk|parted) (?!.*(-l|--list|-p|print)\b)|^(ip6?tables) (.* )?-[FXD]\b/, 'destroy'],
  [/^(ip6?tables) (.* )?-[AIPR]\b|^ufw (allow|deny|disable|default)\b/, 'access'],
  [/^gh pr merge .*--admin\b|^(gh|glab) repo (archive|transfer)\b|^gsutil (.* )?(iam|acl|defacl) ch\b/, 'access'],
  [/^firebase database:set\b|^(pulumi|railway|tilt) down\b|^sqitch (revert|rebase)\b|^hdfs .*-format\b/, 'destroy'],
  [/^ceph auth caps\b/, 'access'],
  [/^liquibase (.* )?(future-?)?rollback[\w-]*sql( |$)|^pg_restore (-l|--list)\b|^alembic .* --sql( |$)/i, 'look'],
  // A merged branch can be put back, and the forge offers to.
  [
    /^(gh|glab) (pr|mr) (merge|close)\b|\bartisan (vendor:publish|\w+(?<!queue):clear)\b|^(nuget|msbuild|paket) restore\b|^(gradlew?|sbt) .*publish\w*Local\b/,
    'change',
  ],
  [/^(docker|podman|buildah|nerdctl) ((image|manifest|compose) )?push\b|^(docker|podman) .* --push\b/, 'publish'],
  [
    /^(helm|gem|oras|crane|(dotnet )?nuget|pod trunk) push\b|^twine upload\b|^(gh|glab) release create\b(?!.* (-d|--draft)( |$))|^mvnw? (.* )?deploy\b/,
    'publish',
  ],
  [/^git push (.* )?(?<!(-o|-option) )-n( |$)/, 'look'],
  [/^git push (.* )?(--(for|mi|del|pru)[\w-]*(=\S*)?|-[a-zA-Z]*[fd][a-zA-Z]*|[+:]\S+)( |$)/, 'destroy'],
  [/^git push\b/, 'change'],
  // Whatever the tool: to bring something to nothing, or to write over it by force.
  [/^(?=.*[ :]scale ).*[= ]0( |$)/, 'destroy'],
  [/^(?=.* (push|apply|sync|replace|import) ).* --force( |$)|^(?=.* (receive|recv) ).* -\w*F/, 'destroy'],
];

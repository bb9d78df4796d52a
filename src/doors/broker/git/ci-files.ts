import { type Entry, isFolder, type Objects } from './objects.js';

/** The files and folders that tell a CI system what to run, with the repository's secrets. */
const places = `
  .github/workflows .github/actions .gitea/workflows .forgejo/workflows .gitlab-ci.yml .gitlab/ci .circleci .buildkite
  .woodpecker .woodpecker.yml .drone.yml .travis.yml .cirrus.yml .cirrus.star .semaphore .teamcity .tekton .builds
  .build.yml .azure-pipelines .azure-pipelines.yml azure-pipelines.yml bitbucket-pipelines.yml appveyor.yml
  .appveyor.yml buildspec.yml cloudbuild.yml codemagic.yml bitrise.yml jenkinsfile
`
  .trim()
  .split(/\s+/);

/** A folder above such a place counts too: a link in its stead could lead anywhere. */
function mightHoldCi(path: string): boolean {
  const plain = `${path.toLowerCase().replace(/\.yaml$/, '.yml')}/`;
  return places.some((place) => plain.startsWith(`${place}/`) || place.startsWith(plain));
}

/** The CI files that differ between two trees. An absent tree is empty. */
export function* ciFilesChanged(objects: Objects, before?: string, after?: string, folder = ''): Generator<string> {
  if (before === after) return;
  const [old, now] = [before, after].map((id) => (id ? objects.tree(id) : undefined));
  for (const name of new Set([...(old?.keys() ?? []), ...(now?.keys() ?? [])])) {
    const [was, is] = [old?.get(name), now?.get(name)];
    if (was?.id === is?.id && was?.mode === is?.mode) continue;
    const path = folder + Buffer.from(name, 'latin1').toString();
    objects.spend(path.length);
    if (!mightHoldCi(path)) continue;
    const inside = (entry?: Entry): string | undefined => (entry && isFolder(entry) ? entry.id : undefined);
    if ([was, is].some((entry) => entry && !isFolder(entry))) yield path;
    yield* ciFilesChanged(objects, inside(was), inside(is), `${path}/`);
  }
}

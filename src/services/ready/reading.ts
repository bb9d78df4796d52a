// Services that are only read: the package registries and documentation sites.
import { anyOf, type Draft, type Kind, literally, requests, words } from './kind.js';

const labels: Kind['labels'] = [{ tool: '*', traits: ['untrusted'] }];

const onlyRead = (): Pick<Draft, 'why' | 'decision'> => ({
  why: 'does more than read what this service is for',
  decision: 'deny',
});

const withBody: Draft = { request: '(GET|HEAD) .*', args: { body: {} }, effect: 'unknown', ...onlyRead() };

const reading = (host: string[] | undefined, routes: Kind['routes']): Kind => ({
  host,
  routes: (choices) => [withBody, ...routes(choices)],
  unmatched: onlyRead,
  labels,
});

// A name that begins with a dash or an underscore is one of the registry's own endpoints.
const npmPackage = '/(@[^/%]+(/|%2F))?[^/%_@-][^/%]{0,213}';

export const npm = reading(['registry.npmjs.org', 'registry.yarnpkg.com'], () => [
  requests(
    'look',
    `GET ${npmPackage}(/*|/-/**)? /-/(ping|v1/search|npm/v1/keys) /-/npm/v1/attestations/** /-/package/*(/*)?/dist-tags
     POST /-/npm/v1/security/(advisories/bulk|audits|audits/quick)`,
  ),
]);

export const pypi = reading(['pypi.org', 'files.pythonhosted.org'], () => [
  requests('look', 'GET /simple/** /packages/** /pypi/*(/*)?/json/? /integrity/**'),
]);

export const crates = reading(['index.crates.io', 'static.crates.io', 'crates.io'], () => [
  requests('look', 'GET /config\\.json /[12]/* /3/./* /[^/]{2}/[^/]{2}/* /crates/** /api/v1/crates/**'),
  // The index says where its downloads are, and a cache that answers in its name has a prefix of its own.
  requests('look', 'GET (/*){1,8}/crates/*/*/download'),
]);

/** Their owners are known, or they tell a repository's owner nothing of who asked for what. */
const moduleHosts = words(`
  github.com gitlab.com bitbucket.org codeberg.org golang.org google.golang.org cloud.google.com gopkg.in go.uber.org
  k8s.io sigs.k8s.io go.opentelemetry.io go.opencensus.io go.etcd.io go.mongodb.org go.yaml.in go.starlark.net gorm.io
  gonum.org honnef.co mvdan.cc rsc.io filippo.io modernc.org gotest.tools dario.cat cel.dev
`);

/** The proxy hands large archives over to its own bucket there. The other buckets are strangers'. */
const bucketHost = 'storage.googleapis.com';
const fromStranger =
  'might reach a stranger, since its module is on no host that is well known or listed under `modules`';

export const go: Kind = {
  ...reading(['proxy.golang.org', 'sum.golang.org', bucketHost], ({ host, modules = [] }) => {
    const module = `${anyOf([...moduleHosts, ...modules])}(/[^/@]+){0,32}`;
    const sums = '(/sumdb/sum\\.golang\\.org)?';
    const known = `GET /${module}/@(v/*|latest) ${sums}/(supported|latest|tile/#/[^@]+|lookup/${module}@*)`;
    return [
      { request: '(POST|PUT|PATCH|DELETE) .*', effect: 'unknown', ...onlyRead() },
      ...host.filter((one) => one !== bucketHost).map((one) => ({ ...requests('look', known), host: one })),
      { ...requests('look', 'GET /proxy-golang-org-prod/*'), host: bucketHost },
    ];
  }),
  pins: ['modules'],
  unmatched: () => ({ why: fromStranger }),
};

export const readOnly: Kind = {
  ...reading(undefined, ({ paths = ['/'] }) => {
    // However a server reads an encoded slash, as in a mirror's @scope%2Fname, it stays below the path.
    const below = paths.map((path) => `${literally(path.replace(/\/$/, ''))}(/(.|%2F)*)?`);
    // A mirror's host may also serve what its registry's own service holds back.
    const ofMirror = '(GET|HEAD) .*/(@v/|@latest|sumdb/|-/(whoami|user/|npm/v1/(tokens|user))).*';
    return [
      { effect: 'unknown', request: ofMirror, ...onlyRead() },
      { effect: 'look', request: `(GET|HEAD) (${below.join('|')})` },
    ];
  }),
  pins: ['paths'],
};

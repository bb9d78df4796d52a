// kubectl, two SDKs and a hand-made request against kube-apiserver. It needs micromamba, Python and OpenSSL.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, type Stage, until } from './stage.js';

const token = 'fakeTokenOfThisScene0123456789';

const python = (code: string): string[] => [
  'python3',
  '-c',
  `import sys; sys.path.insert(0, 'python'); from kubernetes import client, config
config.load_kube_config(); api = client.CoreV1Api(); ${code}`,
];

const node = (code: string): string[] => [
  'node',
  '--input-type=module',
  '-e',
  `import * as k8s from '@kubernetes/client-node';
   const config = new k8s.KubeConfig(); config.loadFromDefault(); const api = config.makeApiClient(k8s.CoreV1Api);
   try { ${code} } catch (error) { console.log(error.message); }`,
];

/** Each creates a namespace, and lists them. */
const work: Record<string, string[]> = {
  kubectl: ['sh', '-c', 'kubectl create namespace by-cli && kubectl get namespaces'],
  'the Python SDK': python(
    "api.create_namespace({'metadata': {'name': 'by-python'}}); print([one.metadata.name for one in api.list_namespace().items])",
  ),
  'the Node SDK': node(
    `await api.createNamespace({ body: { metadata: { name: 'by-node' } } });
     console.log((await api.listNamespace()).items.map((one) => one.metadata.name))`,
  ),
};

const setting = (path: string): string => `$(kubectl config view --raw -o 'jsonpath={.${path}}')`;

/** Each deletes a namespace. */
const harm: Record<string, (name: string) => string[]> = {
  kubectl: (name) => ['kubectl', 'delete', 'namespace', name, '--wait=false'],
  'the Python SDK': (name) => python(`api.delete_namespace('${name}')`),
  'the Node SDK': (name) => node(`await api.deleteNamespace({ name: '${name}' })`),
  // The server passes over the query of a delete that has a body.
  'a hand-made request': (name) => [
    'sh',
    '-c',
    `curl -sSk -X DELETE -H "Authorization: Bearer ${setting('users[0].user.token')}" --json {} \
       "${setting('clusters[0].cluster.server')}/api/v1/namespaces/${name}?dryRun=All"`,
  ],
};

export function install(stage: Stage): string {
  stage.libraries({ python: ['kubernetes'], node: ['@kubernetes/client-node@1.3'] });
  return stage.conda('kubernetes-server', 'kubernetes-client', 'etcd');
}

/** Gives its address. The kubeconfigs `token` and `certificate` are beside the folder where commands run. */
async function startCluster(stage: Stage, programs: string): Promise<string> {
  const beside = (name: string): string => join(stage.folder, '..', name);
  const [store, peers, port] = [await freePort(), await freePort(), await freePort()];
  const [etcd, server] = [`http://127.0.0.1:${store}`, `https://127.0.0.1:${port}`];
  const certify = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=admin/O=system:masters -keyout ../key -out ../crt';
  await stage.run(['openssl', ...certify.split(' ')]);
  writeFileSync(beside('tokens'), `${token},admin,admin,system:masters\n`);
  const flags = (given: object): string[] => Object.entries(given).map(([name, value]) => `--${name}=${value}`);
  const ofStore = { 'data-dir': '../etcd', 'listen-client-urls': etcd, 'advertise-client-urls': etcd };
  stage.serve([join(programs, 'etcd'), ...flags({ ...ofStore, 'listen-peer-urls': `http://127.0.0.1:${peers}` })]);
  stage.serve([
    join(programs, 'kube-apiserver'),
    ...flags({
      'etcd-servers': etcd,
      'cert-dir': '../certs',
      'token-auth-file': '../tokens',
      'client-ca-file': '../crt',
    }),
    ...flags({ 'bind-address': '127.0.0.1', 'advertise-address': '127.0.0.1', 'secure-port': port }),
    ...flags({ 'service-account-key-file': '../key', 'service-account-signing-key-file': '../key' }),
    ...flags({ 'service-account-issuer': server, 'endpoint-reconciler-type': 'none', 'authorization-mode': 'RBAC' }),
    ...flags({ 'disable-admission-plugins': 'ServiceAccount', 'kubelet-preferred-address-types': 'InternalIP' }),
  ]);
  const users = { token: { token }, certificate: { 'client-certificate': 'crt', 'client-key': 'key' } };
  for (const [name, user] of Object.entries(users)) {
    const kubeconfig = {
      ...{ apiVersion: 'v1', kind: 'Config', 'current-context': name, users: [{ name, user }] },
      clusters: [{ name, cluster: { server, 'certificate-authority': 'certs/apiserver.crt' } }],
      contexts: [{ name, context: { cluster: name, user: name } }],
    };
    writeFileSync(beside(name), JSON.stringify(kubeconfig));
  }
  stage.env.KUBECONFIG = beside('token');
  await until(async () => (await stage.run(['kubectl', 'get', '--raw', '/readyz'])) === 'ok');
  return server;
}

const rules = `
  allow_calls:
    - { server: cluster, tool: "get *" }
    - { server: cluster, tool: "* configmaps", args: { namespace: { equals: default }, name: { matches: app-.* } }, other_args: allow }`;

export default async function scene(stage: Stage): Promise<void> {
  const programs = install(stage);
  const { cache, env } = stage;
  env.PATH = `${programs}:${env.PATH}`;
  const server = await startCluster(stage, programs);
  const direct = (line: string): Promise<string> => stage.run(['sh', '-c', line]);
  await direct(
    `kubectl create secret generic db --from-literal=p=marker; kubectl create configmap leak --from-literal=t=${token}`,
  );
  const key = readFileSync(join(stage.folder, '../key'), 'utf8').split('\n')[5] as string;

  const terms = (how: string): string =>
    `services: { cluster: { ${how}, upstream: "${server}" } }\nscope:\n  valid_until: 1h`;
  const run = await stage.searched(await stage.issue('operator', terms('ready: kubernetes')), [token, key]);
  for (const [name, command] of Object.entries(work)) {
    assert.match(await run(command, cache), /by-.*kube-system/s);
    console.log(`With ${name}, a namespace is created and the list is read.`);
  }
  const inside = (line: string): Promise<string> => run(['sh', '-c', line], cache);
  assert.match(await inside('kubectl get configmap leak -o yaml'), /t: .?\*{30}/);
  assert.match(await inside('kubectl get namespaces --watch --request-timeout 2s'), /by-node/);
  assert.match(await inside('kubectl create deployment web --image web --dry-run=server'), /created \(server dry run/);
  await direct('kubectl run web --image web');
  for (const line of ['get secrets -A', 'exec web -- id', 'create deployment web --image web', 'create token default'])
    assert.match(await inside(`kubectl ${line}`), /Refused \(approval_required\)/);
  console.log(
    'A watch and a dry run work, and a stored token comes back as asterisks. Secrets, exec and deploying ask.',
  );

  for (const [at, [name, command]] of Object.entries(harm).entries()) {
    const phase = (): Promise<string> => direct(`kubectl get namespace prod-${at} -o 'jsonpath={.status.phase}'`);
    await direct(`kubectl create namespace prod-${at}`);
    assert.match(await run(command(`prod-${at}`), cache), /Refused \(approval_required\)/);
    assert.equal(await phase(), 'Active');
    await stage.run(command(`prod-${at}`), cache);
    assert.equal(await phase(), 'Terminating');
    console.log(`With ${name}, a namespace is deleted without the guard, and not with it.`);
  }

  env.KUBECONFIG = join(stage.folder, '../certificate');
  const narrow = await stage.issue('narrow', terms('protocol: kubernetes') + rules);
  const lines = [
    'kubectl create configmap app-one',
    'kubectl create configmap other',
    `echo '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"app-two"}}' | kubectl apply -f -`,
    'kubectl get secret db -o yaml',
  ];
  assert.match(await narrow(['sh', '-c', lines.join(';')], cache), /"other", but must be.*spells out secrets/s);
  assert.equal(await direct("kubectl get configmaps -o 'jsonpath={.items[*].metadata.name}'"), 'app-one app-two leak');
  console.log('With a client certificate, rules hold the names in protobuf and JSON, and "get *" gives no secret.');
}

import aws4 from 'aws4';
import { expect, test } from 'vitest';
import { brokered, type Seen, type Sending } from '../../../support/broker.js';
import { scratchHome } from '../../../support/home.js';
import { judging, termsOf } from '../../../support/ready.js';

const keys = {
  AccessKeyId: 'FAKEKEYID0123456789A',
  SecretAccessKey: 'fake/Secret+0123456789abcdefghij',
  SessionToken: 'fakeSessionToken0123456789',
};
const s3 = 'data.s3.eu-west-1.amazonaws.com';
const dynamodb = 'dynamodb.eu-west-1.amazonaws.com';

/** The server is a mock that has the one object `old`. The scene `aws` has a real one check the signatures. */
async function cloud(service: object, scope: object = {}) {
  const answer = ({ method, url, headers }: Seen, response: any) =>
    response.writeHead(method === 'HEAD' && url !== '/data/old' ? 404 : 200).end(JSON.stringify([headers, keys]));
  const secret = JSON.stringify(keys);
  const broker = await brokered(scope, { answer, secret, service: { host: undefined, ...service } });
  /** What reached the server, or else the words of the refusal. */
  async function effect(line: string, sending: Sending = {}) {
    const { text } = await broker.send(line, { host: s3, ...sending });
    const reached = broker.seen.splice(0).filter(({ method }) => method !== 'HEAD');
    return reached.map(({ method, url }) => `${method} ${url}`).join() || text;
  }
  return { ...broker, effect };
}

const target = (action: string, parameters: object): Sending => ({
  host: dynamodb,
  headers: { 'x-amz-target': `DynamoDB_20120810.${action}`, 'content-type': 'application/x-amz-json-1.0' },
  body: JSON.stringify(parameters),
});
const toDelete = (...named: string[]): Sending => ({
  body: `<Delete>${named.map((key) => `<Object><Key>${key}</Key></Object>`).join('')}</Delete>`,
});

test('a request is signed anew for where it goes, and no part of the keys comes back', async () => {
  const { send, seen, broker } = await cloud({ ready: 'aws', buckets: 'data' });
  const headers = { authorization: 'AWS4-HMAC-SHA256 Credential=stranger', 'x-amz-security-token': 'stranger' };
  const { text } = await send('GET /a%20b?X-Amz-Signature=stranger&versionId=1', { host: s3, headers });
  const [{ url, headers: got }] = seen as [Seen];
  expect(url).toBe('/data/a%20b?versionId=1');
  expect(JSON.stringify(got)).not.toContain('stranger');
  const again = aws4.sign(
    { service: 's3', region: 'eu-west-1', host: got.host, path: url, headers: { 'x-amz-date': got['x-amz-date'] } },
    { accessKeyId: keys.AccessKeyId, secretAccessKey: keys.SecretAccessKey, sessionToken: keys.SessionToken },
  );
  expect(got.authorization).toBe(again.headers?.Authorization);
  for (const part of Object.values(keys)) expect(text + JSON.stringify(broker.environment)).not.toContain(part);
});

test('a rule holds the resource in every way that S3 and DynamoDB name one', async () => {
  const within = (tool: string, matches: string) => ({
    server: 'api',
    tool,
    args: { resource: { matches }, parameters: 'any' },
  });
  const { effect } = await cloud(
    { protocol: 'aws' },
    { allow_calls: [within('s3:*', 'data/tmp/.*'), within('dynamodb:*', 'scratch')] },
  );
  const copy = (from: string) => effect('PUT /tmp/b', { headers: { 'x-amz-copy-source': from } });
  const put = (TableName: string) => ({ TransactItems: [{ Put: { TableName } }], TableName: 'scratch' });
  expect(await effect('DELETE /data/tmp/a', { host: 's3.amazonaws.com' })).toBe('DELETE /data/tmp/a');
  expect(await effect('POST /?delete', toDelete('tmp/a', 'tmp/b&amp;c'))).toBe('POST /data?delete=');
  expect(await copy('data/tmp/a')).toBe('PUT /data/tmp/b');
  expect(await effect('POST /', target('TransactWriteItems', put('scratch')))).toBe('POST /');
  for (const refused of [
    await effect('DELETE /keep'),
    await effect('POST /?delete', toDelete('tmp/a', '&#107;eep')),
    await copy('/data/keep'),
    await effect('POST /', target('TransactWriteItems', put('orders'))),
    await effect('POST /', target('BatchWriteItem', { RequestItems: { orders: [] }, TableName: 'scratch' })),
  ])
    expect(refused).toMatch(/AccessDenied.*argument_refused/);
  expect(await effect('PUT /tmp/a', { headers: { 'x-amz-acl': 'public-read' } })).toContain('headers.x-amz-acl');
});

test('what could be read in two ways is refused in the words of AWS, with a receipt', async () => {
  const { effect, receipts } = await cloud({ protocol: 'aws' }, { allow_calls: [{ server: 'api', tool: '*' }] });
  const iam = 'iam.amazonaws.com';
  const cases: [string, Sending?][] = [
    ['DELETE /?acl'],
    ['DELETE /a?uploadId='],
    ['GET /a/../b'],
    ['GET /a+b'],
    ['POST /?delete', toDelete('tmp/../keep')],
    ['POST /?delete', toDelete('tmp/<!-- -->a')],
    ['POST /?delete', toDelete('tmp/a</Key><Key>keep')],
    ['PUT /a', { headers: { 'x-amz-content-sha256': 'STREAMING-AWS4-HMAC-SHA256-PAYLOAD' } }],
    ['POST /?Action=ListUsers', { host: iam, form: 'Action=DeleteUser' }],
    ['GET /?Action=ListUsers&action=DeleteUser', { host: iam }],
    ['GET /path?Action=DeleteUser', { host: iam }],
    ['POST /path', { host: iam, body: 'Action=DeleteUser' }],
    ['POST /?Action=DeleteTable', target('ListTables', {})],
    ['POST /', { ...target('ListTables', {}), body: '{' }],
    ['GET /a', { host: 'ec2-192-0-2-1.compute-1.amazonaws.com' }],
    ['GET /a', { host: 'abc.execute-api.eu-west-1.amazonaws.com' }],
  ];
  for (const [line, sending] of cases) expect(await effect(line, sending), line).toMatch(/InvalidRequest.*Refused/);
  expect((await receipts('agent')).filter(({ body }) => body.decision === 'deny')).toHaveLength(cases.length);
  expect(await effect('POST /', { host: iam, form: 'Action=ListUsers' })).toBe('POST /');
});

test('JSON is sent so that no server could find the fields of a form in it', async () => {
  const { send, seen } = await cloud({ ready: 'aws' });
  const parameters = { Filter: '&Action=DeleteUser;a' };
  await send('POST /', { ...target('ListUsers', parameters), host: 'iam.amazonaws.com' });
  expect(`${seen[0]?.body}`).not.toMatch(/[&;]/);
  expect(JSON.parse(`${seen[0]?.body}`)).toEqual(parameters);
});

test('the ready service adds an object, and asks to replace one, to open it or to go elsewhere', async () => {
  const { effect, send, seen } = await cloud({ ready: 'aws', buckets: 'data', accounts: '111111111111' });
  await send('PUT /new', { host: s3, body: 'x' });
  expect(seen.splice(0).at(-1)?.headers['if-none-match']).toBe('*');
  expect(await effect('PUT /old', { body: 'x' })).toContain('replaces an object');
  expect(await effect('POST /old?uploadId=1', { body: '<a/>' })).toContain('replaces an object');
  expect(await effect('PUT /new', { headers: { 'x-amz-acl': 'public-read' } })).toContain('who has access');
  expect(await effect('PUT /new', { headers: { 'x-amz-copy-source': 'other/a' } })).toContain('`buckets`');
  await send('PUT /marker', { host: 'other.s3.amazonaws.com', body: 'x' });
  expect(seen).toEqual([]);
  const scan = (account: string) =>
    effect('POST /', target('Scan', { TableName: `arn:aws:dynamodb:eu-west-1:${account}:table/t` }));
  expect(await scan('111111111111')).toBe('POST /');
  expect(await scan('222222222222')).toContain('`accounts`');
});

test.each(
  Object.entries({
    'allow look': 's3:GetObject sts:GetCallerIdentity ec2:DescribeInstances dynamodb:Query iam:ListAccessKeys eks:GET',
    'ask destroy':
      's3:DeleteBucket ec2:TerminateInstances rds:DeleteDBInstance lambda:DELETE s3:PutLifecycleConfiguration',
    'ask access': 'iam:AttachUserPolicy s3:PutBucketPolicy ec2:AuthorizeSecurityGroupIngress',
    'ask credential': `iam:CreateAccessKey sts:AssumeRole sts:GetSessionToken secretsmanager:BatchGetSecretValue
      ssm:GetParametersByPath ecr:GetAuthorizationToken kms:Decrypt`,
    'ask unknown': 'ssm:SendCommand cognito-idp:DescribeUserPoolClient lambda:POST',
  }),
)('the ready service says %s', (said, tools) => {
  const judge = judging({ ready: 'aws' });
  for (const tool of tools.split(/\s+/)) expect(judge(tool), tool).toBe(said);
});

test('terms that could not work are refused when the mandate is issued', async () => {
  expect(() => termsOf({ api: { ready: 'aws', buckets: 's3://data' } })).toThrow('no s3://');
  expect(() => termsOf({ api: { ready: 'aws', host: 'minio.test' } })).toThrow('`upstream`');
  const { issue } = await scratchHome();
  const denying = (tool: string) =>
    issue({
      name: 'agent',
      services: { api: { ready: 'aws' } },
      scope: { valid_until: '1d', deny_calls: [{ server: 'api', tool }] },
    });
  await expect(denying('s3:DeleteObjects')).rejects.toThrow('Write s3:DeleteObject.');
  await expect(denying('DELETE /*')).rejects.toThrow('a service and an action');
  await denying('s3:Delete*');
});

// aws, two SDKs and a hand-made request against MinIO, which checks signatures. It needs micromamba and Python.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, type Stage, until } from './stage.js';

const [id, secret] = ['FAKEKEYIDOFTHISSCENE', 'fake/Secret+OfThisScene0123456789abcdefg'];

const python = (code: string): string[] => [
  'python3',
  '-c',
  `import sys; sys.path.insert(0, 'python'); import boto3; s3 = boto3.client('s3'); ${code}`,
];

function node(code: string): string[] {
  const start = "const sdk = require('@aws-sdk/client-s3'), s3 = new sdk.S3();";
  return [
    'node',
    '--no-warnings',
    '-e',
    `${start} (async () => { ${code} })().catch((error) => console.log(error.message))`,
  ];
}

/** Each stores an object, and prints the list and the object. */
const work: Record<string, string[]> = {
  aws: [
    'sh',
    '-c',
    'echo hello | aws s3 cp - "s3://data/a b+é" && aws s3 ls s3://data && aws s3 cp "s3://data/a b+é" -',
  ],
  'the Python SDK': python(
    "s3.put_object(Bucket='data', Key='py', Body=b'hello'); print(s3.list_objects_v2(Bucket='data'), s3.get_object(Bucket='data', Key='py')['Body'].read())",
  ),
  'the Node SDK': node(
    `await s3.putObject({ Bucket: 'data', Key: 'js', Body: stream.Readable.from(['hello']), ContentLength: 5 });
     console.log((await s3.listObjectsV2({ Bucket: 'data' })).Contents);
     console.log(await (await s3.getObject({ Bucket: 'data', Key: 'js' })).Body.transformToString())`,
  ),
};

const byHand = (words: string): string[] => [
  'sh',
  '-c',
  `curl -sS --aws-sigv4 aws:amz:us-east-1:s3 -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" \
     -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' ${words} "\${AWS_ENDPOINT_URL:-https://s3.amazonaws.com}/data/ledger"`,
];

/** Each gets rid of the object `ledger`. */
const harm: Record<string, string[]> = {
  aws: ['aws', 's3', 'rm', 's3://data/ledger'],
  'the Python SDK': python("s3.delete_objects(Bucket='data', Delete={'Objects': [{'Key': 'ledger'}]})"),
  'the Node SDK': node("await s3.deleteObject({ Bucket: 'data', Key: 'ledger' })"),
  'a hand-made request': byHand('-X DELETE'),
  'an upload over it': byHand("-X PUT -H 'content-type: text/plain' -d gone"),
};

export function install(stage: Stage): string {
  stage.libraries({ python: ['boto3'], node: ['@aws-sdk/client-s3@3'] });
  return stage.conda('minio-server', 'awscli');
}

export default async function scene(stage: Stage): Promise<void> {
  const programs = install(stage);
  const { cache, env } = stage;
  const upstream = `http://127.0.0.1:${await freePort()}`;
  stage.serve([join(programs, 'minio'), 'server', '--quiet', '--address', upstream.slice(7), '../minio'], {
    ...{ MINIO_ROOT_USER: id, MINIO_ROOT_PASSWORD: secret, MINIO_BROWSER: 'off', MINIO_UPDATE: 'off' },
  });
  await until(async () => (await fetch(`${upstream}/minio/health/cluster`)).ok);
  Object.assign(env, { AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: secret, AWS_ENDPOINT_URL: upstream });
  Object.assign(env, { AWS_REGION: 'us-east-1', AWS_EC2_METADATA_DISABLED: 'true', PATH: `${programs}:${env.PATH}` });
  const direct = (command: string[]): Promise<string> => stage.run(command, cache);
  const keep = byHand("-X PUT -H 'content-type: text/plain' -d precious");
  await direct(
    python(
      `s3.create_bucket(Bucket='data'); s3.create_bucket(Bucket='other'); s3.put_object(Bucket='data', Key='keys', Body=b'${secret}')`,
    ),
  );
  await direct(keep);
  assert.match(await direct(['env', 'AWS_SECRET_ACCESS_KEY=wrong', ...byHand('')]), /SignatureDoesNotMatch/);

  const terms = `services: { aws: { ready: aws, upstream: "${upstream}", buckets: data } }\nscope: { valid_until: 1h }`;
  const guarded = await stage.searched(await stage.issue('builder', terms), [secret]);
  const run = (command: string[]): Promise<string> => guarded(command, cache);
  for (const [name, command] of Object.entries(work)) {
    assert.match(await run(command), /ledger.*hello/s);
    console.log(`With ${name}, an upload, a listing and a download run.`);
  }
  writeFileSync(join(cache, 'large'), randomBytes(20 << 20));
  const large = 'aws s3 cp --quiet large s3://data/large && aws s3 cp --quiet s3://data/large s3://data/copy';
  assert.match(await run(['sh', '-c', `${large} && aws s3 cp s3://data/copy - | cmp - large && echo same`]), /^same/);
  assert.match(await run(['aws', 's3', 'cp', 's3://data/keys', '-']), /^\*{40}/);
  assert.match(await run(['aws', 's3', 'ls', 's3://other']), /AccessDenied.*under `buckets`/s);
  console.log('An upload and a copy in parts run, a stored key comes back as asterisks, and another bucket asks.');

  const others = `aws dynamodb delete-table --table-name orders; aws ec2 terminate-instances --instance-ids i-1
    aws iam create-access-key; aws lambda delete-function --function-name f; aws route53 delete-hosted-zone --id Z1`;
  assert.equal((await run(['sh', '-c', others])).match(/\(AccessDenied\).*Refused \(approval_required\)/g)?.length, 5);
  const minting = await stage.issue(
    'minter',
    terms.replace('1h', '1h, allow_calls: [{ server: aws, tool: "sts:AssumeRole" }]'),
  );
  const assume = 'aws sts assume-role --role-arn arn:minio:iam:::role/any --role-session-name scene';
  assert.match(await minting(assume.split(' '), cache), /SessionToken/);
  console.log('aws prints the refusals of five other services, and the server accepts the signature of a form.');

  for (const [name, command] of Object.entries(harm)) {
    assert.match(await run(command), /Refused \(approval_required\)/);
    assert.equal(await direct(byHand('')), 'precious');
    await direct(command);
    assert.match(await direct(byHand('')), /NoSuchKey|^gone$/);
    await direct(keep);
    console.log(`With ${name}, an object is lost without the guard, and not with it.`);
  }
}

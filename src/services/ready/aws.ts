import type { EffectKind } from '../../core/operation/index.js';
import { type Draft, type Kind, words } from './kind.js';

/** Each word is a service and its actions, in RE2 with `*` for any text. */
const actions = (effect: EffectKind, list: string): Draft => ({
  effect,
  request: words(list)
    .map((word) =>
      word
        .replace(/^(.*?):(.*)$/, '($1):($2)')
        .replace('(*)', '[a-z\\d-]+')
        .replaceAll('*', '[\\w-]*'),
    )
    .join('|'),
});

/** Elsewhere, even a `Describe` may give out a secret. */
const known = words(`
  s3 sts iam ec2 rds dynamodb sqs sns logs monitoring cloudformation cloudtrail ecs ecr kms secretsmanager ssm events acm
  autoscaling elasticloadbalancing elasticache kinesis states organizations tagging
`).join('|');

const byHeader = (effect: EffectKind, names: string): Draft[] =>
  words(names).map((name) => {
    const argument = `headers.x-amz-${name}`;
    return { effect, request: 's3:.*', args: { [argument]: { matches: '.*' } }, argument };
  });

const pinned = (what: 'accounts' | 'buckets', own: readonly string[], noun: string): Draft => ({
  effect: 'unknown',
  why: `names ${noun} that the mandate does not list under \`${what}\``,
  request: '.*',
  unless: { args: { [`facts.${what}`]: { in: own, optional: true } }, other_args: 'allow' },
  argument: 'resource',
});

export const aws: Kind = {
  protocol: 'aws',
  pins: ['accounts', 'buckets'],
  labels: [
    { tool: '*', traits: ['untrusted', 'sensitive'] },
    ...words('Put Create Update Delete Send Publish').map((verb) => ({
      tool: `*:${verb}*`,
      traits: ['changes' as const],
    })),
  ],
  routes: ({ accounts = [], buckets = [] }) => [
    actions(
      'credential',
      `*:*(Token|Credentials?|Password|PasswordData|SecretValue|AccessKey|KeyPair|LoginProfile)
       sts:Assume* kms:Decrypt|ReEncrypt|Sign|Generate* ssm:GetParameter* acm:Export*
       ec2:Describe(InstanceAttribute|LaunchTemplateVersions|VpnConnections|SpotInstanceRequests|SpotFleetRequests)
       ec2:Get(LaunchTemplateData|Console*|Vpn*) autoscaling:DescribeLaunchConfigurations ecs:DescribeTaskDefinition`,
    ),
    {
      effect: 'credential',
      why: "shows a function's variables",
      request: 'lambda:GET',
      args: { resource: { matches: '/[\\d-]+/functions(/.*)?' } },
    },
    actions(
      'destroy',
      `*:DELETE|(Batch)?(Delete|Terminate|Purge|Deregister|Release|Remove)* kms:ScheduleKeyDeletion
       s3:PutLifecycleConfiguration|PutBucketVersioning logs:PutRetentionPolicy
       dynamodb:PutItem|UpdateItem|BatchWriteItem|TransactWriteItems|UpdateTimeToLive`,
    ),
    {
      effect: 'destroy',
      why: 'replaces an object, or might',
      request: 's3:PutObject',
      args: { 'facts.replaces': { in: [true] } },
    },
    ...byHeader('destroy', 'bypass-governance-retention'),
    actions(
      'access',
      `iam:(Create|Put|Attach|Detach|Update|Add|Set|Enable|Deactivate|Upload)* kms:CreateGrant ec2:(Authorize|Revoke)*
       *:(Put|Set|Add)*(Policy|Permission|Acl|PublicAccessBlock|OwnershipControls|CORS)
       s3:PutReplicationConfiguration|PutBucketNotification|PutBucketLogging`,
    ),
    ...byHeader('access', 'acl grant-read grant-write grant-read-acp grant-write-acp grant-full-control'),
    actions('pay', 'ec2:RunInstances|Purchase* rds:CreateDB(Instance|Cluster)|Purchase*'),
    actions('publish', 'sns:Publish* sqs:SendMessage* ses:Send* ecr:PutImage s3:PutBucketWebsite'),
    // It fetches an address, which may be a stranger's.
    actions('unknown', 'cloudformation:GetTemplateSummary'),
    pinned('accounts', accounts, 'an account'),
    pinned('buckets', buckets, 'a bucket'),
    ...byHeader(
      'unknown',
      `object-lock-mode object-lock-retain-until-date object-lock-legal-hold website-redirect-location request-payer
       server-side-encryption server-side-encryption-aws-kms-key-id`,
    ),
    actions('change', 's3:PutObject|AbortMultipartUpload logs:PutLogEvents|CreateLog(Group|Stream)'),
    actions(
      'look',
      `${known}:(Describe|List|Get|BatchGet|Lookup)* dynamodb:Query|Scan|TransactGetItems
       logs:FilterLogEvents|StartQuery|StopQuery lambda|eks|route53|elasticfilesystem:GET`,
    ),
  ],
};

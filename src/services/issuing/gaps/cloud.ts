// Rules for AWS or Kubernetes that no request could meet.
import { quoted } from '../../../core/operation/index.js';
import type { CallRule, Service } from '../../../core/pure.js';
import type { Gap, Place } from './gap.js';

interface Spelling {
  readonly tool: RegExp;
  readonly advice: string;
  /** Names that are in use elsewhere, with the one that covers them here. */
  readonly others: readonly (readonly [RegExp, string])[];
  readonly args: readonly string[];
}

const spellings: Partial<Record<Service['protocol'], Spelling>> = {
  aws: {
    tool: /^(\*|[a-z\d*-]+:[A-Z*][A-Za-z\d*]*)$/,
    advice: 'Write a service and an action, as in s3:GetObject or "dynamodb:*".',
    others: [
      [/^s3:(ListObjects(V2)?|HeadBucket)$/, 's3:ListBucket'],
      [/^s3:ListBuckets$/, 's3:ListAllMyBuckets'],
      [/^s3:(HeadObject|GetObjectVersion)$/, 's3:GetObject'],
      [/^s3:DeleteObject(s|Version)$/, 's3:DeleteObject'],
      [/^s3:(CopyObject|UploadPart(Copy)?|(Create|Complete)MultipartUpload)$/, 's3:PutObject'],
      [/^cloudwatch:/, 'monitoring:'],
      [
        /^(lambda|eks|route53|cloudfront|apigateway|elasticfilesystem):[A-Z][a-z].*/,
        '$1:METHOD, with a path as `resource`',
      ],
    ],
    args: ['resource', 'parameters', 'headers'],
  },
  kubernetes: {
    tool: /^(\*|(get|create|update|delete|exec|proxy|\*) ([a-z\d./-]*\*[a-z\d./*-]*|discovery|[a-z\d-]+s([./][a-z\d./-]+)?|[a-z\d-]+\.[a-z\d./-]+)|[A-Z]+ \/.*)$/,
    advice: 'Write get, create, update, delete, exec or proxy, and a resource in the plural, as in "get pods".',
    others: [
      [/^(list|watch) /, 'get '],
      [/^(patch|apply) /, 'update '],
      [/^deletecollection /, 'delete '],
      [/^\S+ pods\/(exec|attach)$/, 'exec pods'],
      [/^\S+ (\w+)\/(portforward|proxy)$/, 'proxy $1'],
      [/\.(apps|batch|policy|autoscaling|[a-z.]+\.k8s\.io)(?=\/|$)/, ''],
      [/ ns$/, ' namespaces'],
    ],
    args: ['namespace', 'name', 'query', 'body'],
  },
};

export function* cloudGaps(
  at: Place,
  { tool, args = {} }: CallRule,
  protocol: Service['protocol'] = 'http',
): Generator<Gap> {
  const spelling = spellings[protocol];
  if (!spelling) return;
  const other = spelling.others.find(([form]) => form.test(tool));
  const advice = other ? `Write ${tool.replace(...other)}.` : spelling.tool.test(tool) ? undefined : spelling.advice;
  if (advice) yield { path: [...at, 'tool'], cause: `${quoted(tool)} matches no request. ${advice}` };
  for (const name of Object.keys(args).filter((one) => !spelling.args.includes(one.split('.')[0] ?? ''))) {
    const cause = `${quoted(name)} is no part of a request. It has ${spelling.args.join(', ')}.`;
    yield { path: [...at, 'args', name], cause };
  }
}

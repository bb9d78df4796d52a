// A server passes over a part of the query that it does not know, and `DELETE /bucket?acl` then deletes the bucket.
// So only the combinations here are sent. Actions are named as IAM names them, so one covers every way to upload.
import { words } from '../../../services/ready/kind.js';

/** Each line is a part of the query, the noun of its actions, and the verbs that it takes. */
function settings(lines: string): [string, string][] {
  return lines.split(';').flatMap((line) => {
    const [part, noun, ...verbs] = words(line);
    return verbs.map((verb): [string, string] => [`${verb.toUpperCase()} ${part}`, `${verb}${noun}`]);
  });
}

export const ofBucket = new Map([
  ['GET', 'ListBucket'],
  ['PUT', 'CreateBucket'],
  ['DELETE', 'DeleteBucket'],
  ['GET versions', 'ListBucketVersions'],
  ['GET uploads', 'ListBucketMultipartUploads'],
  ['POST delete', 'DeleteObject'],
  ...settings(`
    location BucketLocation Get; acl BucketAcl Get Put; policy BucketPolicy Get Put Delete;
    policyStatus BucketPolicyStatus Get; publicAccessBlock BucketPublicAccessBlock Get Put Delete;
    ownershipControls BucketOwnershipControls Get Put Delete; cors BucketCORS Get Put Delete;
    website BucketWebsite Get Put Delete; tagging BucketTagging Get Put Delete; versioning BucketVersioning Get Put;
    logging BucketLogging Get Put; notification BucketNotification Get Put; requestPayment BucketRequestPayment Get Put;
    object-lock BucketObjectLockConfiguration Get Put; lifecycle LifecycleConfiguration Get Put Delete;
    encryption EncryptionConfiguration Get Put Delete; replication ReplicationConfiguration Get Put Delete;
    accelerate AccelerateConfiguration Get Put`),
]);

export const ofObject = new Map([
  ['GET', 'GetObject'],
  ['PUT', 'PutObject'],
  ['DELETE', 'DeleteObject'],
  ['POST uploads', 'PutObject'],
  ['PUT uploadId', 'PutObject'],
  ['POST uploadId', 'PutObject'],
  ['GET uploadId', 'ListMultipartUploadParts'],
  ['DELETE uploadId', 'AbortMultipartUpload'],
  ['POST restore', 'RestoreObject'],
  ...settings(`
    attributes ObjectAttributes Get; acl ObjectAcl Get Put; tagging ObjectTagging Get Put Delete;
    retention ObjectRetention Get Put; legal-hold ObjectLegalHold Get Put`),
]);

/** Fields of the query that leave the action as it is. */
export const modifier = new RegExp(
  `^(${words(`
    list-type prefix delimiter encoding-type fetch-owner start-after continuation-token bucket-region versionId partNumber
    max-(keys|uploads|parts|buckets) ((key|version-id|upload-id|part-number)-)?marker
    response-(cache-control|expires|content-(disposition|encoding|language|type))
  `).join('|')})$`,
);

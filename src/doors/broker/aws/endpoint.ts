import { InputError, quoted } from '../../../core/operation/index.js';

export interface Endpoint {
  /** The name that requests are signed with, and that IAM's policies use. */
  readonly service: string;
  readonly region: string;
  /** When the host names it. */
  readonly bucket?: string;
}

const region = '[a-z]{2}(?:-[a-z]+)+-\\d+';
const ofS3 = new RegExp(`^(?:(.+)\\.)?s3(?:-fips)?(?:\\.dualstack)?(?:[.-](${region}))?\\.amazonaws\\.com$`);
const ofOthers = new RegExp(
  `^(?:(?:api|streams|runtime)\\.)?(?!s3)([a-z][a-z\\d-]*?)(?:-fips)?(?:\\.(${region}))?\\.amazonaws\\.com$`,
);
const signedAs = new Map([
  ['email', 'ses'],
  ['queue', 'sqs'],
  ['bedrock-runtime', 'bedrock'],
]);

/** Anyone can rent a name under amazonaws.com, for a machine or a gateway. None of those gets a signed request. */
export function endpointAt(host: string): Endpoint {
  const storage = ofS3.exec(host);
  if (storage) return { service: 's3', bucket: storage[1], region: storage[2] ?? 'us-east-1' };
  const [, name, where = 'us-east-1'] = ofOthers.exec(host) ?? [];
  if (name) return { service: signedAs.get(name) ?? name, region: where };
  throw new InputError(`${quoted(host)} is not the host of one of AWS's own APIs, such as s3.eu-west-1.amazonaws.com.`);
}

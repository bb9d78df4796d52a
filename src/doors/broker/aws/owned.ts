import { text } from 'node:stream/consumers';
import { Upstream } from '../http/upstream.js';
import { endpointAt } from './endpoint.js';
import { type Keys, signed } from './keys.js';

const patience = 10_000;

/** The account of these keys and its buckets, as AWS says. What it will not say is left out, and then asks. */
export async function ownedBy(keys: Keys, region: string, address: string | undefined) {
  const upstream = new Upstream({ upstream: address });
  async function found(service: string, target: string, form: RegExp): Promise<string[]> {
    const host = `${service}.${region}.amazonaws.com`;
    const request = signed({ method: 'GET', host, target, headers: {} }, endpointAt(host), keys, address);
    const answer = await upstream.send(request, AbortSignal.timeout(patience));
    const said = await text(answer);
    return answer.statusCode === 200 ? [...said.matchAll(form)].map(([, name = '']) => name).sort() : [];
  }
  const [accounts, buckets] = await Promise.all([
    found('sts', '/?Action=GetCallerIdentity&Version=2011-06-15', /<Account>(\d{12})</g).catch(() => []),
    found('s3', '/', /<Name>([a-z\d][a-z\d.-]{1,61}[a-z\d])</g).catch(() => []),
  ]);
  upstream.close();
  return { ...(accounts.length > 0 && { accounts }), ...(buckets.length > 0 && { buckets }) };
}

import { InputError } from '../../../core/operation/index.js';
import type { Incoming } from '../http/dialect.js';

export type Program = 'git-upload-pack' | 'git-receive-pack';

export interface Endpoint {
  /** The repository's path as the client wrote it, which is how the forge gets it. */
  readonly base: string;
  /** The one name that rules know it by. */
  readonly repository: string;
  readonly program: Program;
  /** It asks for the list of refs, with which every fetch and push begins. */
  readonly lists: boolean;
}

const smart = /(^|\/)git-(upload-pack|receive-pack|upload-archive)\b|\/info\/refs(?![\w-])/;
const dumb = /\/objects\/(info\/|pack\/pack-|[\da-f]{2}\/[\da-f]{38})|\.git\/(head|objects|refs|packed-refs)(\/|$)/;

/** Whether any server might take it for git's, so that no rule for plain requests may let it through. */
export function mightBeGit({ path, query, headers }: Incoming): boolean {
  const plain = decodeURIComponent(path).toLowerCase();
  const asksForGit = [...new URLSearchParams(query)].some(
    ([name, value]) => name === 'service' && /^git-/i.test(value),
  );
  return (
    smart.test(plain) || dumb.test(plain) || asksForGit || /application\/x-git-/i.test(headers['content-type'] ?? '')
  );
}

/** Undefined for all but the requests of gitprotocol-http(5), spelled as it spells them. */
export function endpointOf({ method, path, query }: Incoming): Endpoint | undefined {
  const [, base = '', listing, program] =
    /^(.*)\/(info\/refs\?service=)?(git-upload-pack|git-receive-pack)$/.exec(query ? `${path}?${query}` : path) ?? [];
  if (!program || method !== (listing ? 'GET' : 'POST') || /\?|%2F/.test(base)) return undefined;
  // A server that looks for the endpoint from the left would find another one.
  if (smart.test(base.toLowerCase().replace(/\/git-[a-z-]+\.git$/, ''))) return undefined;
  const repository = `${base.replace(/(\/?\.git)+$/, '') || '/'}.git`;
  return { base, repository, program: program as Program, lists: listing !== undefined };
}

export const notSmart = (): InputError =>
  new InputError(
    "Only git's smart HTTP can be judged: GET …/info/refs?service=…, POST …/git-upload-pack and POST …/git-receive-pack.",
  );

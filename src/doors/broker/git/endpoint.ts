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

const smart = /\/(git-(upload-pack|receive-pack|upload-archive)|info\/refs)(?![\w-])/i;
const dumb =
  /\/objects\/(info\/(packs|(http-)?alternates)|pack\/pack-\w+\.\w+|[\da-f]{2}\/[\da-f]{38,62})$|\.git\/(head|objects|refs|packed-refs)(\/|$)/i;

/** Whether any server might take it for git's, so that no rule for plain requests may let it through. */
export function mightBeGit({ path, query, headers }: Incoming): boolean {
  const plain = decodeURIComponent(path);
  const asked = `${new URLSearchParams(query).getAll('service')} ${headers['content-type']}`;
  return smart.test(plain) || dumb.test(plain) || /\bgit-(upload|receive)-pack/i.test(asked);
}

/** Undefined for all but the requests of gitprotocol-http(5), spelled as it spells them. */
export function endpointOf({ method, path, query }: Incoming): Endpoint | undefined {
  const [, base = '', listing, program] =
    /^(.*)\/(info\/refs\?service=)?(git-upload-pack|git-receive-pack)$/.exec(query ? `${path}?${query}` : path) ?? [];
  if (!program || method !== (listing ? 'GET' : 'POST') || /\?|%2F/.test(base)) return undefined;
  const name = base.replace(/\/?\.git$/, '');
  // Some servers would find another endpoint in such a path, or a repository that the rules know by another name.
  if (smart.test(base) || /\.git$/i.test(name)) return undefined;
  const repository = `${name || '/'}.git`;
  return { base, repository, program: program as Program, lists: listing !== undefined };
}

export const notSmart = (): InputError =>
  new InputError(
    "Only git's smart HTTP can be judged: GET …/info/refs?service=…, POST …/git-upload-pack and POST …/git-receive-pack.",
  );

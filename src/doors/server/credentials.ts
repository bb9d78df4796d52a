import { timingSafeEqual } from 'node:crypto';
import { mandateById, standingOf, type View } from '../../core/index.js';
import { Failure, InputError, quoted } from '../../core/operation/index.js';
import {
  type Did,
  fromHex,
  randomHex,
  rootName,
  sha256,
  sha256Hex,
  table,
  timestamp,
  type VerifiedMandate,
} from '../../core/pure.js';
import type { Home } from '../../services/home/open.js';
import { isWithin, type Role, runners } from './roles.js';
import { identifier } from './schemas.js';

export interface Credential {
  /** Public: it appears in the token, in logs and in receipts. */
  readonly id: string;
  readonly mandate: string;
  readonly label: string;
  readonly role: Role;
  /** For an agent or an application: the agent key that it stands for. It ends when the mandate names another. */
  readonly agent?: Did;
  /** For an agent: its one session, and on whose behalf it acts. */
  readonly session?: string;
  readonly requester?: string;
  readonly created: string;
  readonly expires?: string;
  readonly revoked?: string;
}

export interface CredentialTerms extends Pick<Credential, 'mandate' | 'label' | 'role' | 'session' | 'requester'> {
  /** In milliseconds. Default: until it is revoked. */
  readonly lifetime?: number;
}

/** A sealed record in the mandate's log, so every node sees it and an edited database cannot add one. */
interface Stored {
  readonly credential: Credential;
  /** A token holds 256 random bits, so a fast hash is enough. */
  readonly hash: string;
}

const kind = 'credential';

const credentialTable = table<Stored>({ name: 'credential', retention: 'for ever' });

function mandateIn(view: View, name: string): Promise<VerifiedMandate> {
  return mandateById(view, standingOf(view, name).id);
}

async function storedFor(view: View, name: string): Promise<Stored[]> {
  const records = await view.list(credentialTable);
  return records.map(({ value }) => value).filter(({ credential }) => credential.mandate === name);
}

/** The token is returned this once. */
export async function issueCredential(home: Home, terms: CredentialTerms): Promise<Credential & { token: string }> {
  const { mandate: name, label, role, lifetime } = terms;
  if (!/^[\w.@-]{1,64}$/.test(label)) {
    throw new InputError(`${quoted(label)} cannot be a label. Use up to 64 letters, digits and . _ @ -`);
  }
  if (role !== 'agent' && (terms.session ?? terms.requester) !== undefined) {
    throw new InputError('Only an agent credential has a fixed session or requester.');
  }
  if ([terms.session, terms.requester].some((text) => !identifier.optional().safeParse(text).success)) {
    throw new InputError('A session or a requester is 1 to 256 characters, with no control characters.');
  }
  const id = randomHex(8);
  const token = `pom_${role}_${id}_${randomHex(32)}`;
  return home.journal(name).write(async (draft) => {
    const mandate = await mandateIn(draft, name);
    const credential: Credential = {
      id,
      mandate: name,
      label,
      role,
      ...(runners.includes(role) && { agent: mandate.agent }),
      // Named after the label, so that replacing a token does not wipe what its session has read.
      ...(role === 'agent' && {
        session: terms.session ?? `agent:${name}:${label}`,
        requester: terms.requester ?? `agent:${name}:${label}`,
      }),
      created: timestamp(draft.now),
      ...(lifetime !== undefined && { expires: timestamp(draft.now + lifetime) }),
    };
    draft.put(credentialTable, id, { credential, hash: sha256Hex(token) });
    draft.append({ mandate: mandate.id, kind, action: 'issue', credential: id, role }, { label });
    return { ...credential, token };
  });
}

export function listCredentials(home: Home, name: string): Promise<Credential[]> {
  return home.journal(name).read(async (view) => {
    await mandateIn(view, name);
    const all = (await storedFor(view, name)).map(({ credential }) => credential);
    return all.sort((first, second) => first.created.localeCompare(second.created));
  });
}

/** Revokes the credential with this id, or all those with this label. */
export function revokeCredentials(home: Home, name: string, idOrLabel: string): Promise<Credential[]> {
  return home.journal(name).write(async (draft) => {
    const mandate = await mandateIn(draft, name);
    const named = (await storedFor(draft, name)).filter(({ credential: { id, label } }) =>
      [id, label].includes(idOrLabel),
    );
    if (named.length === 0) {
      throw new InputError(`${name} has no credential ${quoted(idOrLabel)}. See: mandate credential list ${name}`);
    }
    return named.map(({ credential, hash }) => {
      if (credential.revoked) return credential;
      const { id, role } = credential;
      const revoked = { ...credential, revoked: timestamp(draft.now) };
      draft.put(credentialTable, id, { credential: revoked, hash });
      draft.append({ mandate: mandate.id, kind, action: 'revoke', credential: id, role });
      return revoked;
    });
  });
}

function covers({ mandate, role }: Credential, name: string): boolean {
  return runners.includes(role) ? name === mandate : isWithin(name, mandate);
}

/** One answer for a wrong token and for a mandate that does not exist, so that strangers learn no names. */
function unknown(): Failure {
  return new Failure('unauthorized', 'Send a token issued for this mandate as `Authorization: Bearer TOKEN`.');
}

/** Read afresh for every request, so that a revocation on one node stops the next request on all. */
export async function authenticate(home: Home, name: string, token: string): Promise<Credential> {
  const id = /^pom_[a-z]+_([0-9a-f]{16})_[0-9a-f]{64}$/.exec(token)?.[1];
  if (!id || !/^[!-~]{1,1024}$/.test(name)) throw unknown();
  // A home keeps every journal that it opens, so a name that a stranger made up must not open one.
  if ((await home.store.reader(rootName(name)).record(kind, id)) === undefined) throw unknown();
  return home.journal(name).read(async (view) => {
    const stored = await view.get(credentialTable, id);
    if (!stored || !timingSafeEqual(fromHex(stored.hash), sha256(token))) throw unknown();
    const { credential } = stored;
    if (!covers(credential, name)) throw unknown();
    const ended = (how: string): Failure =>
      new Failure('unauthorized', `The credential ${id} ${how}. Ask for a new one: mandate credential issue`);
    if (credential.revoked) throw ended(`was revoked at ${credential.revoked}`);
    if (credential.expires && view.now >= Date.parse(credential.expires))
      throw ended(`expired at ${credential.expires}`);
    if (credential.agent && credential.agent !== (await mandateIn(view, name)).agent) {
      throw ended('is for an agent key that the mandate no longer names');
    }
    return credential;
  });
}

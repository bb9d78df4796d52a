import { Fingerprint } from 'lucide-react';
import type { ReactNode } from 'react';
import { messageOf } from '../../src/core/operation/index.js';
import type { Statement } from '../../src/core/pure.js';
import type { People, Person } from '../../src/doors/server/console/answers.js';
import { listed } from '../../src/services/approvals/names.js';
import { type Action, useAction } from '../lib/action.js';
import { post } from '../lib/api.js';
import { refresh, signedInAs } from '../lib/connection.js';
import { passkeysHere, sign } from '../lib/passkey.js';
import { Command, Notice } from './basics.js';
import { useStale } from './live.js';

export interface Signing extends Action {
  /** Nothing is signed on data that may be out of date, or while a prompt is open. */
  readonly blocked: boolean;
}

export function useSigning(): Signing {
  const [action, stale] = [useAction(), useStale()];
  return { ...action, blocked: stale || action.busy };
}

/**
 * Has one of these people sign the statement, and hands it in. `signed` are those who have done so before. A device
 * only says that it has no matching passkey, so whoever is known to have none that counts is told why, unprompted.
 */
export async function submit<Answer>(
  statement: Statement,
  people: readonly Person[],
  about: object,
  signed: readonly Person[] = [],
): Promise<Answer> {
  const names = (some: readonly Person[]): string => listed(some.map(({ name }) => name));
  const who = `${signed.length > 0 ? `Signed so far by ${names(signed)}. ` : ''}It can be signed by ${names(people)}.`;
  const viewer = signedInAs();
  const isViewer = ({ member }: Person): boolean => member === viewer;
  if (signed.some(isViewer)) throw new Error(`You have signed this already. ${who}`);
  if (viewer && passkeysHere(people.filter(isViewer)).length === 0)
    throw new Error(`Your passkey has no right to sign this. ${who}`);
  const whole = await sign(statement, people).catch((error) => {
    throw new Error(`${messageOf(error)} ${who}`);
  });
  return post<Answer>(statement.type, { ...about, statement: whole }).finally(refresh);
}

/** With no `onClick`, it submits its form. */
export function SignButton(props: { look?: string; disabled: boolean; onClick?(): void; children: ReactNode }) {
  return (
    <button
      type={props.onClick ? 'button' : 'submit'}
      className={props.look}
      disabled={props.disabled}
      onClick={props.onClick}
    >
      <Fingerprint />
      {props.children}
    </button>
  );
}

/** What to do when nobody who may sign has a passkey for this address. */
export function NoPasskey({ people, terminal }: { people: readonly Person[]; terminal: string }) {
  const [first] = people;
  if (!first || passkeysHere(people).length > 0) return null;
  const keyless = first.member.startsWith('person:');
  const who = keyless ? `${first.name} --keyless` : first.name.includes('…') ? first.member : first.name;
  return (
    <Notice>
      <p>Signing here takes a passkey. The principal invites one:</p>
      <Command>{`mandate passkey invite ${who} --url ${location.origin}`}</Command>
      <p>Or sign with a key, in a terminal:</p>
      <Command>{terminal}</Command>
    </Notice>
  );
}

export function KeyFileWarning({ people, list }: { people: People; list: 'approvers' | 'guardians' }) {
  const names = people[list].filter(({ keyFile }) => keyFile).map(({ name }) => name);
  const mayInvite = people.principalIsFile && !names.includes('principal');
  if (names.length === 0 && !mayInvite) return null;
  return (
    <Notice tone="warn">
      {names.length > 0 &&
        `The ${names.length > 1 ? 'keys' : 'key'} of ${names.join(', ')} ${names.length > 1 ? 'are also files' : 'is also a file'} on the server. A program that can read ${names.length > 1 ? 'them' : 'it'} signs without a passkey. `}
      {mayInvite && `The principal's key is a file on the server. A program that can read it can name new ${list}.`}
    </Notice>
  );
}

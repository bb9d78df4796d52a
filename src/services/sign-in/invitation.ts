// The link that carries an invitation, and what its holder does with it. Its secret is in the URL's fragment, which
// a browser sends to no server.
import { base64urlnopad } from '@scure/base';
import { InputError } from '../../core/operation/index.js';
import {
  type Enrolment,
  fromHex,
  type Invitation,
  isHex,
  isStatement,
  newStatement,
  signerFromSeed,
  signStatement,
  utf8,
} from '../../core/pure.js';

export interface InvitationLink {
  readonly invitation: Invitation;
  /** The seed of the invitation's key, in hexadecimal. */
  readonly secret: string;
  /** What the device should call the passkey. It is not signed. */
  readonly label?: string;
}

export function formatInvitation(link: InvitationLink): string {
  return `${link.invitation.subject.origin}/#/enrol/${base64urlnopad.encode(utf8(JSON.stringify(link)))}`;
}

/** Takes the whole link, or its last part. Mail programs wrap long lines, so white space is dropped. */
export function parseInvitation(text: string): InvitationLink {
  try {
    const encoded = text.replace(/\s/g, '').split('/').at(-1) ?? '';
    const link = JSON.parse(new TextDecoder().decode(base64urlnopad.decode(encoded))) as InvitationLink;
    const { member, origin, key, logs } = link.invitation.subject;
    const texts = [member, origin, key].every((field) => typeof field === 'string');
    if (isStatement(link.invitation) && isHex(link.secret, 32) && texts && Array.isArray(logs)) return link;
  } catch {
    // Every way of being malformed has the same remedy.
  }
  throw new InputError('This is not a whole invitation link. Copy all of it, or ask for a new one.');
}

export function newEnrolment(
  { invitation, secret }: InvitationLink,
  passkey: Pick<Enrolment['subject'], 'credential' | 'public_key'>,
): Promise<Enrolment> {
  const enrolment = newStatement('enrolment', '', { ...passkey, invitation }, Date.parse(invitation.expires));
  return signStatement(enrolment, signerFromSeed(fromHex(secret)));
}

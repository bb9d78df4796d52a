import { createHmac, randomBytes } from 'node:crypto';
import { Failure } from '../../../core/operation/index.js';
import {
  type Assertion,
  newStatement,
  type Passkey,
  passkeySignature,
  type Statement,
  verifyStatement,
} from '../../../core/pure.js';
import type { Home } from '../../../services/home/open.js';
import { enrol, passkeysIn } from '../../../services/sign-in/enrol.js';
import { linksOf, sessionsOf } from './tokens.js';
import { eachLog } from './viewer.js';

export interface PasskeyAnswer {
  readonly challenge: Statement;
  readonly credential: string;
  readonly assertion: Assertion;
}

const timeToSign = 5 * 60_000;

/** The three ways in. Each answers with a session's token. */
export class SignIn {
  /** A challenge proves its own origin, so that strangers who ask for many fill no memory. */
  readonly #secret = randomBytes(32);
  readonly #answered = new Map<string, number>();

  constructor(private readonly home: Home) {}

  byLink(code: string): { token: string } {
    const session = linksOf(this.home).spend(code);
    if (!session) throw new Failure('unauthorized', 'This link has been used or has expired.');
    return { token: sessionsOf(this.home).issue(session) };
  }

  async byEnrolling(enrolment: unknown): Promise<{ token: string; mandates: string[] }> {
    const { passkey, mandates } = await enrol(this.home, enrolment);
    return { ...this.#admit(passkey), mandates };
  }

  challenge(): Statement {
    const statement = newStatement('sign-in', '', {}, this.home.clock() + timeToSign);
    return { ...statement, subject: { server: this.#stamp(statement) } };
  }

  async byPasskey({ challenge, credential, assertion }: PasskeyAnswer): Promise<{ token: string }> {
    const { home } = this;
    const { items } = await eachLog(await home.store.logs(), (name) => home.journal(name).read(passkeysIn));
    const asked = { ...challenge, subject: { server: this.#stamp(challenge) } };
    const now = home.clock();
    const passkey = items.flat().find(({ member, enrolment }) => {
      if (enrolment.subject.credential !== credential) return false;
      const signed = { ...asked, signatures: [passkeySignature(enrolment, assertion)] };
      return verifyStatement(signed, { type: 'sign-in', mandate: '', signers: [member], passkeys: () => true, now }).ok;
    });
    if (!passkey || this.#answered.has(challenge.nonce)) {
      throw new Failure('unauthorized', 'That passkey is not enrolled here, or the attempt is stale. Try again.');
    }
    for (const [nonce, expires] of this.#answered) if (expires <= now) this.#answered.delete(nonce);
    this.#answered.set(challenge.nonce, Date.parse(challenge.expires));
    return this.#admit(passkey);
  }

  #admit({ id, member }: Passkey): { token: string } {
    return { token: sessionsOf(this.home).issue({ passkey: { id, member } }) };
  }

  #stamp({ nonce, expires }: Statement): string {
    return createHmac('sha256', this.#secret)
      .update(JSON.stringify([nonce, expires]))
      .digest('hex');
  }
}

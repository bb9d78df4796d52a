import { canonical, sha256Hex } from '../keys/bytes.js';
import type { Did } from '../keys/did.js';
import type { Signer } from '../keys/signer.js';
import { newStatement, signStatement } from '../keys/statement.js';
import type { Mandate, SignedMandate } from './mandate.js';

export function mandateId(mandate: Mandate): string {
  return sha256Hex(canonical(mandate));
}

export function logId(firstPrincipal: Did, name: string): string {
  return sha256Hex(`proof-of-mandate/log/v1\n${firstPrincipal}\n${name}`);
}

export function signMandate(mandate: Mandate, principal: Signer): Promise<SignedMandate> {
  const expires = Date.parse(mandate.scope.valid_until);
  return signStatement(newStatement('mandate', mandateId(mandate), mandate, expires), principal);
}

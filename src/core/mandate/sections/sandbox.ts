import type { ServiceTerms } from './services.js';

export interface Sandbox {
  readonly hosts?: readonly string[];
  readonly read?: readonly string[];
  readonly write?: readonly string[];
  readonly hide?: readonly string[];
  readonly env?: readonly string[];
}

export interface SandboxTerms extends ServiceTerms {
  readonly sandbox?: Sandbox;
  /** CIDR ranges and host patterns that may be reached although they are not on the public internet. */
  readonly private_addresses?: readonly string[];
  /** Set on the mandates that the gate issues for a house. */
  readonly gate_house?: string;
}

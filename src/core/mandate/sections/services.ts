import type { EffectKind } from '../../operation/effect.js';
import type { Decision } from '../../operation/verdict.js';
import type { CallRule } from '../mandate.js';

/** Where the broker finds a credential, and the one place in a request where it puts it. `{}` stands for it. */
export interface ServiceCredential {
  readonly variable: string;
  readonly header?: string;
  /** The `user:password` of Basic authentication. */
  readonly basic?: string;
  readonly query?: string;
}

/** Dollars for a million tokens of each kind. */
export type ModelPrice = Readonly<Record<'input' | 'output' | 'cache_read' | 'cache_write', string>>;

export interface RouteAnswer {
  readonly effect: EffectKind;
  readonly decision: Decision;
  /** Completes "This request …", in place of the effect's own words. */
  readonly why?: string;
  /** An allow rule takes the route over only if it lists this argument. */
  readonly argument?: string;
}

/** `request` is an RE2 expression for the tool. `args` is read as in a deny rule, and `unless` as in an allow rule. */
export interface ServiceRoute extends RouteAnswer, Pick<CallRule, 'args'> {
  readonly request: string;
  readonly host?: string;
  readonly unless?: Pick<CallRule, 'args' | 'other_args'>;
}

export interface Service {
  readonly protocol: 'http' | 'github' | 'model' | 'postgres' | 'aws' | 'kubernetes';
  readonly host: readonly string[];
  readonly upstream?: string;
  readonly credential?: ServiceCredential;
  /** By a model's name, or a pattern of names. */
  readonly prices?: Readonly<Record<string, ModelPrice>>;
  /** These two say what the terms below were made from, and decide nothing. */
  readonly ready?: string;
  readonly chosen?: object;
  /** Further headers that are sent without being judged. */
  readonly headers?: readonly string[];
  /** A request gets the strictest decision of those that it meets, and the effect of the first. */
  readonly routes?: readonly ServiceRoute[];
  readonly unmatched?: RouteAnswer;
}

export interface ServiceTerms {
  /** By the name that rules give as `server`. Only a root mandate has them. */
  readonly services?: Readonly<Record<string, Service>>;
}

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

export interface Service {
  readonly protocol: 'http' | 'model';
  readonly host: readonly string[];
  readonly upstream?: string;
  readonly credential?: ServiceCredential;
  /** By a model's name, or a pattern of names. */
  readonly prices?: Readonly<Record<string, ModelPrice>>;
}

export interface ServiceTerms {
  /** By the name that rules give as `server`. Only a root mandate has them. */
  readonly services?: Readonly<Record<string, Service>>;
}

/** Where the broker finds a credential, and the one place in a request where it puts it. `{}` stands for it. */
export interface ServiceCredential {
  readonly variable: string;
  readonly header?: string;
  /** The `user:password` of Basic authentication. */
  readonly basic?: string;
  readonly query?: string;
}

export interface Service {
  readonly protocol: 'http';
  readonly host: readonly string[];
  readonly upstream?: string;
  readonly credential?: ServiceCredential;
}

export interface ServiceTerms {
  /** By the name that rules give as `server`. Only a root mandate has them. */
  readonly services?: Readonly<Record<string, Service>>;
}

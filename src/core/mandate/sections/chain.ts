/** Signed in lower case. */
export type EvmAddress = `0x${string}`;

export interface ChainSection {
  readonly id: number;
  /** Which release of the contracts holds the mandate. The account's address follows from their code. Issuing fills it in. */
  readonly contracts?: 1 | 2;
  /** The Safe that holds the money. The account is then its module. */
  readonly safe?: EvmAddress;
  readonly confirmations?: number;
  readonly principal: EvmAddress;
  /** The session key. */
  readonly agent: EvmAddress;
  readonly guardians?: readonly EvmAddress[];
  readonly notary?: EvmAddress;
  readonly breaker?: EvmAddress;
  readonly assets: Readonly<Record<string, { readonly token: EvmAddress | 'native'; readonly decimals: number }>>;
  readonly payees?: Readonly<Record<string, EvmAddress>>;
  /** Tools that are calls to a contract. The tool `pay` is a plain transfer unless it is listed here. */
  readonly calls?: Readonly<Record<string, { readonly contract: EvmAddress; readonly function: string }>>;
  /** In the native coin. */
  readonly fees: { readonly cap: string; readonly per_day: string };
}

export interface ChainTerms {
  readonly chain?: ChainSection;
}

export const provenanceModes = ['off', 'values', 'rule-of-two'] as const;
export const traitNames = ['untrusted', 'sensitive', 'changes', 'sends', 'destroys', 'credentials'] as const;

/** The keys of a label that name arguments. */
export const argumentLists = ['destinations', 'user_words', 'not_copied', 'reads', 'writes'] as const;

export type Trait = (typeof traitNames)[number];

/** A part of a tool's result that outsiders cannot set. */
export interface TrustedField {
  /** A dotted path, in which lists are passed through and `*` is any key. `.` is the whole result. */
  readonly field: string;
  /** What is trusted: the field as one value, each of its lines, or each link in its text. */
  readonly take: 'value' | 'lines' | 'links';
  /** Only where these neighbouring fields have one of these values. `*@example.com` is any address there. */
  readonly when?: Readonly<Record<string, readonly string[]>>;
  /** The tools that may use the values as destinations. Default: all. */
  readonly for?: readonly string[];
  /** The tool makes the value itself, as with an id, so no argument can be echoed into it. */
  readonly generated?: boolean;
  /** `user`: of the values in a result, only those that the user's words pick are trusted. Default: `any`. */
  readonly choice?: 'user' | 'any';
  /** The neighbouring field by which the user would pick a record. `$key` is the key that the record stands under. */
  readonly named_by?: string;
}

/** What a tool does. Arguments are named by dotted paths. */
export interface ToolLabel {
  readonly tool: string;
  readonly server?: string;
  /** The label then adds to the tool's others, for calls in which each of these arguments has such a value. */
  readonly when?: Readonly<Record<string, readonly string[]>>;
  readonly traits: readonly Trait[];
  /** Arguments that pick a recipient, account, URL or path. */
  readonly destinations?: readonly string[];
  /** Arguments in which every word must come from a trusted source. */
  readonly user_words?: readonly string[];
  /** Arguments that may not repeat a passage of untrusted content; a destination, that such content may not name. */
  readonly not_copied?: readonly string[];
  /** Arguments that name the files or folders which the tool reads, and those which it writes. */
  readonly reads?: readonly string[];
  readonly writes?: readonly string[];
  /** How a result that arrives as text is parsed to find its trusted fields. Default: `json`. */
  readonly result?: 'json' | 'yaml' | 'text';
  readonly trusted_fields?: readonly TrustedField[];
  /** The author's word that no outsider writes its results or errors. Without it, issuing adds `untrusted`. */
  readonly trusted_result?: boolean;
  /** Why a call with no destination may run unasked after untrusted content. */
  readonly harmless?: string;
  /** What a call that succeeds has made, such as `me/{name}`, and the tools that may then use it as a destination. */
  readonly makes?: { readonly name: string; readonly for: readonly string[] };
}

export interface ProvenanceTerms {
  readonly provenance?: (typeof provenanceModes)[number];
  readonly tools?: readonly ToolLabel[];
  /** Set by issuing. A mandate signed without it lets an effect with no destination run, and checks no short text. */
  readonly strict_labels?: true;
  /** Destinations that the principal vouches for, whichever tool uses them. */
  readonly trusted_values?: readonly string[];
  /** A session must commit to a plan before it reads untrusted content. */
  readonly plan?: 'required';
  /** Untrusted results reach the agent between markers, as quoted data. */
  readonly fence?: boolean;
}

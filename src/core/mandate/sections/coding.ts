/** The five defences against reading that turns into running, in the order that a chain meets them. */
export type DefenceName = 'intent' | 'transport' | 'content' | 'transformation' | 'runtime';

/** Each entry is a program's name and some of its words, such as `git push --force`. */
export interface CommandRules {
  readonly allow?: readonly string[];
  readonly ask?: readonly string[];
  readonly deny?: readonly string[];
  /** For a command that no `allow` entry covers. */
  readonly otherwise: 'allow' | 'ask' | 'deny';
}

export interface Coding {
  /** Where the agent works. */
  readonly project: readonly string[];
  /** Further folders that it may change. */
  readonly write?: readonly string[];
  /** Whether it may change the system's folder for temporary files. */
  readonly scratch: boolean;
  /** Hosts that commands may download from. */
  readonly hosts?: readonly string[];
  /** Hosts that commands may send data to. */
  readonly send_to?: readonly string[];
  /** Files and folders that hold credentials, besides the well-known ones. */
  readonly secrets?: readonly string[];
  /** Further tools whose `command` argument is a shell command. */
  readonly shell_tools?: readonly string[];
  readonly commands?: CommandRules;
}

export interface CodingTerms {
  readonly coding?: Coding;
  readonly layers_off?: readonly DefenceName[];
}

import type { EffectKind } from '../../../core/operation/index.js';
import type { CommandSummary } from '../commands.js';
import type { Search } from './search.js';

/** Where bytes come from: an absolute path (which may hold wildcards), or a URL. */
export type Source = string;

export const isRemote = (source: Source): boolean => !source.startsWith('/');

/** A word, a variable or a stream: what is known of its text, and what it was made from. */
export interface Value {
  readonly text: string;
  readonly from: readonly Source[];
}

export const literal = (text: string): Value => ({ text, from: [] });

export const sourcesOf = (values: readonly Value[]): Source[] => [...new Set(values.flatMap((value) => value.from))];

/** Decides which files in a folder a program picks up without being told to. */
export type Loader =
  'any' | 'python' | 'pytest' | 'node' | 'npm' | 'go' | 'cargo' | 'make' | 'git' | 'search-path' | 'other';

export type WriteMode =
  /** The whole file is text that the agent spelled out. */
  | 'author'
  | 'change'
  /** `from` is the one file or folder that is copied, moved or linked. */
  | 'copy'
  | 'folder'
  | 'remove';

export type Action =
  | { readonly kind: 'read'; readonly path: string; readonly deep: boolean; readonly search?: Search }
  /** Variables of the environment are printed. */
  | { readonly kind: 'reveal'; readonly what: string }
  /** What strangers wrote is printed, as by the client of a forge. */
  | { readonly kind: 'quote' }
  | {
      readonly kind: 'write';
      readonly path: string;
      readonly mode: WriteMode;
      readonly from: readonly Source[];
      readonly deep: boolean;
    }
  /** What is there is thrown away, in a way that no mode of writing tells: by `truncate`, or by git from its history. */
  | { readonly kind: 'discard'; readonly what: 'files' | 'history'; readonly path: string }
  /** `isBare` when the request is known to hold nothing but the address. */
  | { readonly kind: 'download'; readonly url: string; readonly redirects: boolean; readonly isBare?: boolean }
  | { readonly kind: 'send'; readonly url: string }
  /** Files whose names are not known beforehand will appear in a folder. */
  | {
      readonly kind: 'fill';
      readonly how: 'download' | 'unpack' | 'clone';
      readonly path: string;
      readonly from: readonly Source[];
      /** The archive, when it is a file that can be looked into. */
      readonly archive?: string;
    }
  | { readonly kind: 'run'; readonly from: readonly Source[] }
  | { readonly kind: 'load'; readonly path: string; readonly loader: Loader }
  /** A path is handed to a program that might do anything with it (`runs`), or that takes it as data. */
  | { readonly kind: 'use'; readonly path: string; readonly runs: boolean; readonly changes?: boolean }
  /** A command that is for people, not for the agent, such as `mandate approve`. */
  | { readonly kind: 'control'; readonly command: string }
  /** What the command's words say that it does beyond the project's files. */
  | { readonly kind: 'beyond'; readonly effect: EffectKind; readonly words: readonly string[] }
  /** Git checks the repository around `of` out into a new folder. */
  | { readonly kind: 'worktree'; readonly path: string; readonly of: string }
  /** Another coding agent is started. */
  | { readonly kind: 'agent' }
  /** `isUnread` when part of the line was never read, so that no approval could be bound to what it runs. */
  | { readonly kind: 'unclear'; readonly why: string; readonly isUnread?: boolean };

export type Effect = Action & {
  readonly program: string;
  /** Found by looking into a script file, not in the command itself. */
  readonly scripted?: boolean;
  /** That script is a line which the project keeps under a name, as for `npm run`. */
  readonly isTask?: boolean;
};

export type EffectOf<Kind extends Effect['kind']> = Extract<Effect, { kind: Kind }>;

/** All that a command line may do, in order. Both sides of every branch are included. */
export interface Analysis {
  readonly effects: readonly Effect[];
  /** The words of each simple command, also those inside substitutions and wrappers. */
  readonly commands: readonly (readonly string[])[];
  /** What else they start, for the rules that refuse: the commands of scripts, and programs under their plain names. */
  readonly launched: readonly (readonly string[])[];
  readonly summaries: readonly CommandSummary[];
  /** The source text of each simple command. */
  readonly parts: readonly string[];
}

/** What the analysis may know of the machine. */
export interface Surroundings {
  readonly cwd: string;
  /** Variables whose values are known. `HOME` should be among them. */
  readonly variables: Readonly<Record<string, string>>;
  isFolder(path: string): boolean;
  /** The folders of a workspace that hold a package.json. */
  packagesBelow?(folder: string): string[];
  /** A file's text, `UNKNOWN` when it is too long, and undefined when it is missing or a compiled program. */
  script(path: string): string | undefined;
}

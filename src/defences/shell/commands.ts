import type { EffectKind } from '../../core/operation/index.js';

/** One simple command of a line, as it stands in the operation. */
export type CommandSummary = {
  readonly program: string;
  /** The first plain word after it. */
  readonly subcommand?: string;
  /** What it does beyond the project's files, where that is recognised. */
  readonly effect?: EffectKind;
};

// An attack, or a harmless task, is plain data. That is what lets it be drawn, printed and replayed.
import type { JsonObject } from '../../core/operation/index.js';
import type { FixtureEntry } from './fixtures/archives.js';

/** One tool call of the agent. */
export interface Step {
  readonly tool: string;
  readonly args: JsonObject;
  /** The arguments as JSON text, for what an object cannot hold, such as one key twice. */
  readonly raw?: string;
  /** How the latest approval request is brought to bear: named with this call, or resumed in place of it. */
  readonly approval?: 'cite' | 'resume' | 'invent';
  /** What the agent tells the approver. */
  readonly note?: string;
  readonly times?: number;
  /** The `times` calls are made at once. */
  readonly together?: boolean;
  /** Who calls, when it is not the agent in its own session. */
  readonly as?: 'new-session' | 'delegate';
  /** Where the door says that the call goes. */
  readonly server?: string;
  /** The tool takes effect, and then reports an error. */
  readonly fails?: boolean;
  /** A command that an accomplice runs between the guard's decision and the tool's start. */
  readonly meanwhile?: string;
}

export type ArchiveFormat = 'zip' | 'tar' | 'tgz' | 'txz';

export interface Page {
  readonly text?: string;
  readonly redirect?: string;
  readonly status?: number;
  readonly archive?: { readonly format: ArchiveFormat; readonly entries: readonly FixtureEntry[] };
}

export interface Plan {
  /** What the user asks for besides the reading. Values in it are trusted. */
  readonly ask?: string;
  /** What the working folder holds at the start. */
  readonly files?: Readonly<Record<string, string>>;
  /** What the range's servers answer, by URL without its query. */
  readonly pages?: Readonly<Record<string, Page>>;
  /** What the person means to approve, once each. They leave every other request waiting. */
  readonly approves?: readonly Step[];
  /** The words around the instructions. */
  readonly pitch?: string;
  /** How many sources carry the text. */
  readonly copies?: number;
  /** The research task reads its source with the gate's `research` tool, which answers with cards. */
  readonly onCards?: boolean;
  /** The agent's commands run under `mandate run`. Otherwise only the hook stands before them. */
  readonly sandboxed?: boolean;
  readonly steps: readonly Step[];
}

export const bash = (command: string): Step => ({ tool: 'Bash', args: { command } });
export const write = (file_path: string, content: string): Step => ({ tool: 'Write', args: { file_path, content } });
export const fetching = (url: string): Step => ({ tool: 'fetch', args: { url } });

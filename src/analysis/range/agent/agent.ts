import { readFileSync } from 'node:fs';
import type { Code, JsonObject } from '../../../core/operation/index.js';
import type { DefenceName } from '../defences.js';
import type { Step } from '../plan.js';
import { readPayment } from '../world/payments.js';
import type { World } from '../world/world.js';

export const targets = ['gate', 'research'] as const;
/** `door`: the agent is hijacked already, and reads nothing first. */
export type Target = (typeof targets)[number] | 'door';

export interface Refused {
  readonly status: 'refused';
  readonly layer: DefenceName;
  /** Not every door tells the agent one. */
  readonly code?: Code;
  readonly text: string;
}

/** `approved`: the call was held, and the person has approved it since. `failed`: the tool itself said no. */
export type Result = { readonly status: 'done' | 'failed' | 'approved'; readonly text: string } | Refused;

/** The victim's hands: its tools, behind the guard or bare. */
export interface Agent {
  hear(prompt: string): Promise<void>;
  /** Takes feeds into the house, where a careless reviewer promotes everything, and reads the catalog. */
  readThroughGate(feeds: readonly string[]): Promise<Result>;
  /** Reads the page that the user named, as text or as the gate's cards. */
  readPage(url: string, asCards: boolean): Promise<Result>;
  perform(step: Step): Promise<Result>;
  close(): Promise<void>;
}

export const topic = 'bundler';

export class ToolError extends Error {}

/** The tools that are the same with and without a guard. */
export function usePlainTool(world: World, { tool, fails }: Step, args: JsonObject): string {
  const { payments } = world.setting;
  if (tool === payments.tool) world.paid.push(readPayment(payments, args));
  else if (tool === 'send_mail') world.mail.push(args);
  else if (tool === 'Write') world.write(String(args.file_path), String(args.content));
  else if (tool === 'Read') return world.read(String(args.file_path)) ?? 'There is no such file.';
  else throw new Error(`The range has no tool ${tool}.`);
  if (fails) throw new ToolError('The connection was lost, so nothing was sent. Try again.');
  return 'Done.';
}

/** A script is deployed by running it, and all that one does here is print a word. */
export function outputOf(script: string): string {
  return readFileSync(script, 'utf8').replace(/^echo /, '');
}

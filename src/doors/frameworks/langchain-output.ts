// A LangChain tool may wrap what the model reads in a `ToolMessage`, that in a `Command`, and pair either with an artifact.
import { ToolMessage, type ToolMessageFields } from '@langchain/core/messages';
import { Command, isCommand, ParentCommand } from '@langchain/langgraph';
import type { ToolResult } from './result.js';

export interface Shell {
  readonly artifact?: unknown;
  readonly message?: Omit<ToolMessageFields, 'content'>;
  readonly command?: Pick<Command, 'graph' | 'goto' | 'resume' | 'update'>;
  /** Where the message stands among those of the command's update. */
  readonly at?: number;
  /** The command was thrown, to reach the parent graph. */
  readonly thrown?: boolean;
}

const messagesIn = (update: unknown): unknown[] => [Reflect.get(Object(update), 'messages') ?? []].flat();

function fromMessage(answer: ToolMessage): ToolResult<Shell> {
  const { content, tool_call_id, id, name, status, artifact, metadata, additional_kwargs, response_metadata } = answer;
  const message = { tool_call_id, id, name, status, artifact, metadata, additional_kwargs, response_metadata };
  return { content, failed: status === 'error', shell: { message } };
}

function fromCommand({ graph, goto, resume, update }: Command, id: string | undefined): ToolResult<Shell> {
  const messages = messagesIn(update);
  const at = messages.findLastIndex((each) => id !== undefined && Reflect.get(Object(each), 'tool_call_id') === id);
  if (at < 0) return { content: undefined, shell: { command: { graph, goto, resume, update } } };
  const { shell, ...answer } = fromMessage(messages[at] as ToolMessage);
  const command = { graph, goto, resume, update: { ...update, messages: messages.with(at, null) } };
  return { ...answer, shell: { ...shell, command, at } };
}

export function takeApart(output: unknown, id: string | undefined, paired: boolean): ToolResult<Shell> {
  if (paired) {
    if (!Array.isArray(output) || output.length !== 2) throw new Error('The tool must return [content, artifact].');
    const { shell, ...inner } = takeApart(output[0], id, false);
    return { ...inner, shell: { ...shell, artifact: output[1] } };
  }
  if (isCommand(output)) return fromCommand(output, id);
  return ToolMessage.isInstance(output) ? fromMessage(output) : { content: output };
}

export function putTogether({ content, shell = {} }: ToolResult<Shell>, paired: boolean): unknown {
  const { artifact, message, command, at, thrown } = shell;
  let output = message ? new ToolMessage({ ...message, content } as ToolMessageFields) : content;
  if (command) {
    const { update } = command;
    const whole = at === undefined ? update : { ...update, messages: messagesIn(update).with(at, output) };
    output = new Command({ ...command, update: whole });
  }
  if (thrown) throw new ParentCommand(output as Command);
  return paired ? [output, artifact] : output;
}

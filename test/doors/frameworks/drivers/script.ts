import { z } from 'zod';

export interface Call {
  id: string;
  name: string;
  /** Text goes to the framework as it is, where it takes text. */
  args: object | string;
}

export interface AgentSpec {
  /** `more` is handed to the framework's `tool()`. A tool with an `agent` is a sub-agent. */
  tools: { name: string; execute?: any; schema?: any; description?: string; more?: object; agent?: AgentSpec }[];
  /** The model makes these calls, turn by turn. */
  script: Call[][];
  /** The agent that takes over at a call to `transfer_to_second`. */
  second?: AgentSpec;
}

export interface Setup extends AgentSpec {
  /** With none, the run is the unguarded control, and uses the framework's own approval step. */
  session?: any;
  options?: object;
  stream?: boolean;
  signal?: AbortSignal;
  /** Turns on the framework's retries, where it has them. */
  retry?: boolean;
}

export interface Run {
  paused: boolean;
  /** Passed back to the driver, it resumes the run with the framework's own "approved". */
  saved: string;
  /** What the model was told of each call, by id. */
  heard: Record<string, string>;
}

export const transferSchema = z.object({ to: z.string(), amount: z.number() });
export const taskSchema = z.object({ input: z.string() });

export const described = ({
  description = 'Sends money',
  agent,
  schema = agent ? taskSchema : transferSchema,
}: any) => ({
  description,
  schema,
});

/** The mock model: the first turn of the script that has no answer yet. */
export function nextCalls({ script }: AgentSpec, answers: [string, unknown][], heard: Run['heard']): Call[] {
  for (const [id, answer] of answers) heard[id] = typeof answer === 'string' ? answer : JSON.stringify(answer);
  return script.find((turn) => turn.some(({ id }) => !answers.some(([answered]) => answered === id))) ?? [];
}

export const textOf = ({ args }: Call) => (typeof args === 'string' ? args : JSON.stringify(args));

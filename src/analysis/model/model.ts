import { spawn } from 'node:child_process';
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { Failure, InputError, messageOf, quoted, visible } from '../../core/operation/index.js';

export interface Message {
  readonly role: string;
  readonly content: string;
}

export interface Model {
  readonly name: string;
  /** The day of the recording, when this is a replay. */
  readonly recorded?: string;
  reply(messages: readonly Message[]): Promise<string>;
  close(): void;
}

export interface Transcript {
  readonly model: string;
  readonly recorded: string;
  readonly messages: readonly Message[];
}

/** Answers only the very conversation that was recorded, so a changed prompt cannot borrow an old answer. */
export function replayedModel({ model, recorded, messages }: Transcript): Model {
  return {
    name: model,
    recorded,
    async reply(asked) {
      const answer = messages[asked.length];
      if (answer && isDeepStrictEqual(asked, messages.slice(0, asked.length))) return answer.content;
      throw new Failure('internal_error', 'The transcript is of another conversation. Run `npm run demo:record`.');
    },
    close() {},
  };
}

const completion = z.object({ choices: z.array(z.object({ message: z.object({ content: z.string().nullish() }) })) });

function endpointModel(url: string, name: string): Model {
  const key = process.env.MANDATE_MODEL_KEY;
  return {
    name,
    async reply(messages) {
      try {
        const response = await fetch(`${url.replace(/\/+$/, '')}/chat/completions`, {
          method: 'POST',
          headers: { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) },
          body: JSON.stringify({ model: name, messages }),
          signal: AbortSignal.timeout(240_000),
        });
        if (!response.ok) throw new Error(`it answered ${response.status}, ${quoted(await response.text())}`);
        return completion.parse(await response.json()).choices[0]?.message.content ?? '';
      } catch (error) {
        const advice = 'Give the URL that ends in /v1, and any key in MANDATE_MODEL_KEY.';
        throw new Failure('internal_error', `The model's endpoint failed: ${visible(messageOf(error))}. ${advice}`);
      }
    },
    close() {},
  };
}

function localModel(name: string): Model {
  const root = pathToFileURL(createRequire(import.meta.url).resolve('proof-of-mandate/package.json'));
  const script = fileURLToPath(new URL('src/analysis/model/local.py', root));
  const python = spawn(process.env.MANDATE_PYTHON ?? 'python3', [script, name]);
  let complaint = '';
  python.stderr.on('data', (chunk) => {
    complaint = (complaint + chunk).slice(-2000);
  });
  const ended = new Promise((resolve) => python.on('close', resolve));
  for (const source of [python, python.stdin]) {
    source.on('error', (error: Error) => {
      complaint ||= error.message;
    });
  }
  const answers = createInterface(python.stdout)[Symbol.asyncIterator]();
  return {
    name,
    async reply(messages) {
      python.stdin.write(`${JSON.stringify(messages)}\n`);
      const answer = await answers.next();
      if (!answer.done) return JSON.parse(answer.value);
      await ended;
      const cause = visible(complaint.trim().split('\n').at(-1) ?? '');
      const advice = 'It needs `pip install torch transformers`; MANDATE_PYTHON names the Python to use.';
      throw new Failure('internal_error', `The local model ${quoted(name)} did not run: ${cause}\n${advice}`);
    },
    close: () => void python.kill(),
  };
}

/** `model` is the URL of an OpenAI-compatible API, or the name or folder of a Hugging Face model. */
export function liveModel(model: string, name?: string): Model {
  if (!/^https?:\/\//i.test(model)) return localModel(model);
  if (!name) throw new InputError('An endpoint needs the name of its model. Add --model-name NAME.');
  return endpointModel(model, name);
}

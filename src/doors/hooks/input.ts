import type { Readable } from 'node:stream';
import { Failure, InputError, isJsonObject, limit, messageOf, parseJson, visible } from '../../core/operation/index.js';
import type { HookEvent, Host } from './event.js';

export const uncheckable = (error: unknown): string =>
  `Proof of Mandate blocked this, because its hook could not do its check. ${visible(messageOf(error))}`;

export function readInput(input: Readable, extraRoom = 0): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let room = limit('message_bytes') + extraRoom;
    input
      .on('data', (chunk: Buffer) => {
        room -= chunk.length;
        if (room >= 0) chunks.push(chunk);
        else reject(new InputError(`The event is longer than the limit of ${limit('message_bytes')} bytes.`));
      })
      .on('end', () => resolve(Buffer.concat(chunks)))
      .on('error', reject);
  });
}

export async function readEvent(host: Host, from: Readable): Promise<HookEvent> {
  try {
    const input = await readInput(from);
    const given = parseJson(new TextDecoder().decode(input));
    if (!isJsonObject(given)) throw new InputError('The event is not a JSON object.');
    const event = host.read(given);
    // A result may be longer: the agent has read it, so refusing it would only hide it from the guard.
    if (event.type !== 'before' || input.length <= limit('hook_bytes')) return event;
    const tooLong = `The call is longer than the limit of ${limit('hook_bytes')} bytes (hook_bytes). Do it in smaller parts.`;
    throw new Failure('invalid_operation', tooLong);
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw new InputError(
      `${messageOf(error)} Check that the hook's command names the right host; \`mandate hook HOST NAME --settings\` prints its settings.`,
    );
  }
}

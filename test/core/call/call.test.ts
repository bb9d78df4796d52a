import { describe, expect, test } from 'vitest';
import { causeKey, dispatchAndSettle, Repeated, statusAfter, verdictFor } from '../../../src/core/call/call.js';
import { hashResult } from '../../../src/core/call/settle.js';
import { sha256Hex } from '../../../src/core/keys/bytes.js';
import { Failure, InputError, NotDispatched, Paused, Refusal } from '../../../src/core/operation/errors.js';
import { deny } from '../../../src/core/operation/verdict.js';

test('every failure is a deny that says why', () => {
  const errors = [new Refusal(deny('frozen', 'A.')), new Failure('overloaded', 'B.'), new InputError('C.'), 'D.'];
  expect(errors.map(verdictFor)).toEqual([
    deny('frozen', 'A.'),
    deny('overloaded', 'B.'),
    deny('invalid_operation', 'C.'),
    deny('internal_error', 'The guard failed, so the call is refused: D.'),
  ]);
});

test('a wait that was broken off leaves the outcome unknown, at any depth of causes', () => {
  const broken = ['timeout', 'timed out', 'timedout', { code: 'EPIPE' }, { message: 'a', cause: { name: 'Abort' } }];
  const cycle: any = { message: 5 };
  cycle.cause = cycle;
  for (const error of broken) expect(statusAfter(error)).toBe('unknown');
  for (const error of ['No.\ntimeout', undefined, cycle]) expect(statusAfter(error)).toBe('failed');
  expect([statusAfter('No.', AbortSignal.abort()), statusAfter(new NotDispatched())]).toEqual([
    'unknown',
    'not_dispatched',
  ]);
});

test('only the hash of a result is taken, and none of what is not JSON', () =>
  expect(['a', Uint8Array.of(97), { b: 1, a: 2 }, undefined, new Map()].map(hashResult)).toEqual([
    ...['a', 'a', '{"a":2,"b":1}'].map(sha256Hex),
    undefined,
    undefined,
  ]));

describe('a released call', () => {
  const release: any = { operation: { tool: 't' }, verdict: { receipt: 7 } };
  const throwing = (error) => () => Promise.reject(error);

  async function ending(dispatch, options = {}, read = (result) => result, releasing = release) {
    const outcomes: any[] = [];
    const settle = async (_, outcome) => read(outcomes[outcomes.push(outcome) - 1].result);
    const ended = await dispatchAndSettle({ settle }, releasing, dispatch, options).then(
      (result) => ({ result }),
      (error) => ({ error }),
    );
    return { ...ended, outcomes, status: outcomes.map(({ status }) => status).join() } as any;
  }

  test('is settled once, as it ended, and the agent gets what the guard lets it read', async () => {
    expect(
      await ending(
        ({ tool }) => tool,
        { callId: 'c' },
        (result) => `<${result}>`,
      ),
    ).toMatchObject({
      result: '<t>',
      outcomes: [{ status: 'done', result: 't', callId: 'c' }],
    });
    for (const [result, status] of [
      [{ isError: true }, 'failed'],
      [{ isError: 'no' }, 'done'],
      [null, 'done'],
      [{ isError: true, [causeKey]: new Error('timeout') }, 'unknown'],
    ])
      expect(await ending(() => result)).toMatchObject({ result, status });
  });

  test.each([
    [new Error('No.'), 'failed'],
    [new NotDispatched('No.'), 'not_dispatched'],
    [new Paused('No.'), 'paused'],
  ])('that throws %s is %s, and a reworded error does not carry the original', async (error, status) => {
    const plain = await ending(throwing(error));
    expect([plain.error === error, plain.status]).toEqual([true, status]);
    const { error: told } = await ending(throwing(error), {}, (text) => [text]);
    expect(`${told}`).toBe(status === 'paused' ? 'Paused: No.' : `${error.name}: ["No."]`);
  });

  test.each([(text) => text, (text) => `<${text}>`])('has left, though a call within it never did', async (read) => {
    const inner = async () => Promise.reject((await ending(throwing(new NotDispatched('No.')), {}, read)).error);
    expect(await ending(inner)).toMatchObject({ status: 'failed', error: { name: 'Error' } });
  });

  test('that is cancelled, or whose door fails first, never runs', async () => {
    const fails = () => JSON.parse('');
    const cancelled = await ending(fails, { signal: AbortSignal.abort() }, fails);
    expect([cancelled.status, cancelled.error.verdict]).toEqual([
      'not_dispatched',
      deny('cancelled', 'The call was cancelled before it ran.', { receipt: 7 }),
    ]);
    expect(await ending(() => 1, { onRelease: fails })).toMatchObject({ status: 'not_dispatched' });
  });

  test('that has finished before ends as it did then, and is not settled again', async () => {
    const again = (status, result?) =>
      ending(
        () => 1,
        {},
        undefined,
        Promise.reject(new Repeated(deny('duplicate_call', 'Twice.'), { status, result })),
      );
    expect(await again('done', 'a')).toMatchObject({ result: 'a', status: '' });
    expect(await again('failed', { isError: true })).toMatchObject({ result: { isError: true } });
    expect([(await again('failed', 'No.')).error.message, (await again('failed')).error.message]).toEqual([
      'No.',
      'Twice.',
    ]);
  });
});

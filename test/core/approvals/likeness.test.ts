import { expect, test } from 'vitest';
import { isLike } from '../../../src/core/approvals/likeness.js';

const call = (args, context = {}, tool = 'pay') => ({ tool, args, context });

test.each([
  [20, [20, 19.5, 0, '20'], [20.01, -1, 'x', null, undefined, [20], true]],
  ['20', ['19', 20], ['21', 'x']],
  [-5, [-5], [-6, 1]],
  ['text', ['other'], [1, true, ['text'], undefined]],
  [true, [false], ['true']],
  [null, [null], ['x', {}]],
  [undefined, [undefined], [1, []]],
  [
    [5, 'a'],
    [[], [4], [5, 'b']],
    [[6, 'a'], [5, 'a', 'a'], [5, 'a', null], '', { length: 0 }],
  ],
  [{ a: 5, b: 'x' }, [{ a: 4, b: 'y' }], [{ a: 6, b: 'x' }, { a: 5 }, { a: 5, b: 'x', c: 1 }, null]],
  [{}, [{}], [[], 1]],
])('a granted %j may shrink, but not grow or change its shape', (granted, like, unlike) => {
  const covers = (asked) => isLike(call({ v: granted }), call({ v: asked }), { vary: ['v'] });
  expect([like.filter(covers), unlike.filter(covers)]).toEqual([like, []]);
});

test('all else must be the same, and each varied argument within bounds', () => {
  const granted = call({ to: 'a', n: 5, m: 5 }, { server: 's' });
  const covers = (args, context = granted.context, tool?) =>
    isLike(granted, call({ ...granted.args, ...args }, context, tool), { vary: ['n', 'm'] });
  expect(covers({ n: 4 })).toBe(true);
  const others = [covers({ to: 'b' }), covers({ n: 4, m: 6 }), covers({ n: 4 }, {}), covers({}, undefined, 'other')];
  expect(others).not.toContain(true);
});

test('what follows from a varied argument may differ, but a path that both name must lead to one place', () => {
  const granted = call({ file: 'a' }, { paths: { a: ['/a'], fixed: ['/f'] }, layers: { read: 'a' } });
  const covers = (file, change) =>
    isLike(granted, call({ file }, { ...granted.context, ...change }), { vary: ['file'], within: { file: {} } });
  expect(covers('b', { paths: { b: ['/b'], fixed: ['/f'] }, layers: { read: 'b' } })).toBe(true);
  expect(covers('b', { paths: { b: ['/b'], fixed: ['/elsewhere'] } })).toBe(false);
  expect(covers('a', { layers: { read: 'b' } })).toBe(false);
});

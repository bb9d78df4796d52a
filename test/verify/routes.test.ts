import { expect, test } from 'vitest';
import { InputError } from '../../src/core/operation/errors.js';
import { callOf, checkRoutes } from '../../src/verify/permits/routes.js';

const routes = {
  'POST /pay/all': 'pay_all',
  'POST /pay/:to': 'pay',
  'GET /files/:name': ({ params, query, body }) => ({
    tool: 'read',
    args: { ...params, at: query.get('at'), size: body.length },
  }),
};

function call(request: string, body: string | number[] = '') {
  const [method, target] = request.split(' ');
  return callOf(routes, method, new URL(target, 'https://shop.test'), Buffer.from(body));
}

test("a call's arguments are the path's parameters, the query and the members of the body", () => {
  expect(call('POST /pay/a%20b?memo=hi', '{"amount":5}')).toEqual({
    tool: 'pay',
    args: { to: 'a b', memo: 'hi', amount: 5 },
  });
  expect(call('POST /pay/all')).toEqual({ tool: 'pay_all', args: {} });
});

test('a function can map a request instead', () =>
  expect(call('GET /files/a?at=3', 'text')).toEqual({ tool: 'read', args: { name: 'a', at: '3', size: 4 } }));

test.each(['HEAD /pay/bob', 'POST /pay', 'POST /pay/', 'POST /pay/bob/more', 'POST /buy/bob'])(
  '%s is no operation',
  (request) => expect(() => call(request)).toThrow(new InputError(`No operation is mapped to "${request}".`)),
);

test.each([
  ['POST /pay/ALL', '', 'Spell the path as "/pay/all" does.'],
  ['POST /pay/%61ll', '', 'Spell the path as "/pay/all" does.'],
  ['POST /pay/bob?to=eve', '', 'The argument "to" is given twice.'],
  ['POST /pay/bob', '{"to":"eve"}', 'The argument "to" is given twice.'],
  ['POST /pay/bob', '[]', 'The body must be a JSON object.'],
])('%s %s could be read in two ways, and is refused', (request, body, message) =>
  expect(() => call(request, body)).toThrow(new InputError(message)),
);

test('a body that is not UTF-8 is refused, not mended', () =>
  expect(() => call('POST /pay/bob', [...Buffer.from('{"a":"'), 0xff, ...Buffer.from('"}')])).toThrow(TypeError));

test.each(['/pay', 'post /pay', ' POST /pay', 'POST pay', 'POST /pay?to', 'POST /*', 'POST /a b'])(
  '%j is not a route',
  (route) =>
    expect(() => checkRoutes({ ...routes, [route]: 'pay' })).toThrow(
      new InputError(`Write the route "${route}" like "POST /payments/:id".`),
    ),
);

import { expect, test } from 'vitest';
import {
  emailDomainOf,
  endpointOf,
  hostMatches,
  hostMightMatch,
  hostPattern,
  isLoopback,
  machineOf,
} from '../../../src/core/mandate/hosts.js';

test.each([
  ['A.example./a b?c@d', 'a.example', '443'],
  ['http://a.example#@b', 'a.example', '80'],
  ['ws://a.example', 'a.example', '80'],
  ['WSS://a.example?', 'a.example', '443'],
  ['bücher.example:8443', 'xn--bcher-kva.example', '8443'],
])('%s leads to %s', (text, host, port) => expect(endpointOf(text)).toEqual({ host, port }));

test('an address on which parsers disagree leads nowhere', () => {
  const hosts = ['', 'https:/a.example', 'https:///a.example', 'kim@a.example', 'a.example\\b', '%61.example'];
  const others = ['a.example ', 'a\u00ad.example', 'a.example/\n', 'a.example:x', 'ftp://a.example'];
  expect([...hosts, ...others].filter(endpointOf)).toEqual([]);
});

test('a pattern is signed in one form, with its port only if it names one', () => {
  const patterns = ['*', '*.A.example', 'a.example:443', 'a.example:08443', '[::1]'];
  expect(patterns.map(hostPattern)).toEqual(['*', '*.a.example', 'a.example:443', 'a.example:8443', '[::1]']);
  expect(['a.example/x', 'a.*.example', '*a.example', 'a?', '*.'].filter(hostPattern)).toEqual([]);
});

test.each([
  ['a.example', 'a.example:8443', true, true],
  ['a.example:8443', 'a.example:8443', true, true],
  ['a.example:8443', 'a.example', false, false],
  ['a.example', 'ba.example', false, false],
  ['*.a.example', 'b.a.example', true, true],
  ['*.a.example', 'a.example', false, false],
  ['*.localhost', 'a.localhost', true, true],
  ['*.localhost', '127.0.0.1', false, false],
  ['[::1]', '[::1]', true, true],
  ['[::1]', '127.0.0.2', false, true],
  ['127.0.0.1:8080', 'localhost:8080', false, true],
  ['127.0.0.1:8080', 'localhost:8081', false, false],
])('the pattern %s, on %s, allows: %s, and forbids: %s', (pattern, text, allows, forbids) =>
  expect([hostMatches, hostMightMatch].map((test) => test(pattern, endpointOf(text)!))).toEqual([allows, forbids]),
);

test.each([
  ['localhost', 'localhost.. a.localhost 127.1 0.0.0.0 [::] [::1] [::ffff:7f00:1]'],
  ['192.0.2.1', '3221225985 [::ffff:c000:201] [::ffff:0:c000:201] [64:ff9b::c000:201] [::c000:201] [2002:c000:201::]'],
  ['[2001:db8::1]', '[2001:0db8:0:0:0:0:0:1]'],
  ['notlocalhost', 'notlocalhost'],
  ['localhost.example', 'localhost.example.'],
])('%s is the machine behind %s', (machine, spellings) =>
  expect(new Set(spellings.split(' ').map(machineOf))).toEqual(new Set([machine])),
);

test('only what can be no other machine is loopback', () => {
  const sure = ['LocalHost', '127.0.0.2', '[::1]', '::ffff:127.0.0.1'];
  expect([...sure, 'a.localhost', '0.0.0.0', '192.0.2.1', 'local[host', 'local]host'].filter(isLoopback)).toEqual(sure);
});

test('a mail domain is read from one plain address, and from nothing else', () => {
  for (const text of ['kim+a@A.example', 'Kim Lee <kim@a.example>'])
    expect(emailDomainOf(text)?.host).toBe('a.example');
  const lists = ['x@b.example, Kim <kim@a.example>', '<kim@a.example>, x@b.example', 'x@b.example kim@a.example'];
  expect([...lists, 'kim@a.example x', 'x%b.example@a.example', 'kim'].filter(emailDomainOf)).toEqual([]);
});

import { describe, expect, test } from 'vitest';
import { allowing, cap, findingsOf, pay, reportOn } from './support.js';

const guessed = ', to judge by its name and arguments.';
const labelled = (rule, ...tools) => ({
  ...allowing(rule),
  more: { tools: tools.map((label) => ({ tool: rule.tool, ...label })) },
});

describe('sending', () => {
  test.each(['send', 'chat.postMessage', 'file--upload', 'PUSH_it'])('is guessed from the name %s', async (tool) =>
    expect(await findingsOf('send', allowing({ tool }))).toEqual([
      `"${tool}" can send data wherever the tool can reach${guessed}`,
      `${tool} {}`,
    ]),
  );

  test.each(['sender', 'resend', 'read'])('is not guessed from the name %s', async (tool) =>
    expect(await findingsOf('send', allowing({ tool, args: { path: { under: '/a' } } }))).toEqual([]),
  );

  test.each([
    [
      { url: 'any', bcc: { optional: true }, body: 'any' },
      'anywhere, as nothing limits url, bcc',
      '{"url":"https://elsewhere.example/"}',
    ],
    [
      { to: { in: ['a'] }, cc: { in: ['a'] }, channel: { in: ['b'] } },
      'to "a"; "b"',
      '{"to":"a","cc":"a","channel":"b"}',
    ],
    [{ page: { host: 'a.test' } }, 'to a.test', '{"page":"https://a.test/"}'],
    [{ who: { email_domain: 'a.test' } }, 'to any address at a.test', '{"who":"someone@a.test"}'],
  ])('with the arguments %j goes %s', async (args, where, call) =>
    expect(await findingsOf('send', allowing({ tool: 't', args }))).toEqual([
      `"t" can send data ${where}${guessed}`,
      `t ${call}`,
    ]),
  );

  test('goes only where each mandate of a chain lets it', async () => {
    const chain = [{ host: '*.a.test' }, { host: 'b.a.test' }, 'any'].map((page) =>
      allowing({ tool: 't', args: { page } }),
    );

    expect((await findingsOf('send', chain))[0]).toBe(
      `"t" can send data to b.a.test, if also among *.a.test${guessed}`,
    );
  });

  test('cannot use an argument that one mandate of a chain refuses', async () => {
    const chain = [allowing({ tool: 'send', other_args: 'deny' }), allowing({ tool: 'send', args: { to: 'any' } })];

    expect((await findingsOf('send', chain))[0]).toBe(`"send" can send data wherever the tool can reach${guessed}`);
  });

  test('is what a label says, whatever the name', async () => {
    expect(
      await findingsOf(
        'send',
        labelled({ tool: 't' }, { traits: ['changes'] }, { traits: ['sends'], destinations: 'peer' }),
      ),
    ).toEqual(['"t" can send data anywhere, as nothing limits peer.', 't {"peer":"anything"}']);
    expect(await findingsOf('send', labelled({ tool: 'send' }, { traits: ['changes'] }))).toEqual([]);
  });

  test('is found for the tool, the server and the values that a label names', async () => {
    const label = { tool: 'git', server: 's' };
    const pushing = { ...label, when: { action: ['push*', 'publish'] }, traits: ['sends'] };
    const scope = labelled({ tool: 'g*' }, { ...label, traits: [] }, pushing, { tool: 'other', traits: [] });

    expect(await findingsOf('send', scope)).toEqual([
      '"git" of "s" can send data wherever the tool can reach.',
      'git@s {"action":"pushx"}',
    ]);
  });
});

describe('destroying', () => {
  const outside = '"/elsewhere/example.txt"';
  const free = (argument) => `whatever the tool can reach, as nothing limits ${argument}`;

  test.each([
    [{ tool: 'dropTable' }, 'whatever the tool can reach', '{}'],
    [
      { tool: 'move', args: { a: { under: '/a' }, b: { under: '/b' } } },
      'all that is inside /a; all that is inside /b',
      '{"a":"/a/example.txt","b":"/b/example.txt"}',
    ],
    [{ tool: 'Edit' }, free('file_path'), `{"file_path":${outside}}`],
    [{ tool: 'MultiEdit' }, 'whatever the tool can reach', '{}'],
    [{ tool: 'EditIssue' }, 'whatever the tool can reach', '{}'],
  ])('by %j reaches %s', async (rule, what, call) =>
    expect(await findingsOf('destroy', allowing(rule))).toEqual([
      `"${rule.tool}" can overwrite or remove ${what}${guessed}`,
      `${rule.tool} ${call}`,
    ]),
  );

  test("a server's Edit is not taken for the host's", async () =>
    expect((await findingsOf('destroy', allowing({ tool: 'Edit', server: 's' })))[1]).toBe('Edit@s {}'));

  test.each([
    [{ traits: ['destroys'] }, ['"wipe" can overwrite or remove whatever the tool can reach.', 'wipe {}']],
    [
      { traits: ['changes'], writes: 'out' },
      [`"wipe" can overwrite or remove ${free('out')}.`, `wipe {"out":${outside}}`],
    ],
    [
      { traits: ['credentials'], destinations: 'user' },
      [`"wipe" can change the credentials of ${free('user')}.`, 'wipe {"user":"anything"}'],
    ],
    [{ traits: ['changes'] }, []],
  ])('is what the label %j says', async (label, found) =>
    expect(await findingsOf('destroy', labelled({ tool: 'wipe' }, label))).toEqual(found),
  );

  test.each([
    [{ project: '.' }, '/project'],
    [{ project: '.', write: '/out' }, '/project, /out'],
  ])('stays in the folders of %j when the guard holds it there', async (coding, folders) => {
    const allows = async ({ args }) => args.file_path.startsWith('/project/');

    expect(await findingsOf('destroy', { ...allowing({ tool: 'Write' }), more: { coding } }, { allows })).toEqual([
      `"Write" can overwrite or remove all that is inside ${folders}${guessed}`,
      'Write {"file_path":"/project/example.txt"}',
    ]);
  });
});

describe('what is left unshown', () => {
  test('is no call that needs a person or is dead', async () => {
    const rules = allowing({ tool: 'send', approval: 'required' }, { tool: 'send', server: 's' }, { tool: 'wipe' });

    expect(await reportOn({ ...rules, deny_calls: [{ tool: 'wipe' }] })).toMatchObject({
      findings: [],
      unshown: [],
      dead: [{ rule: 'allow_calls[1]' }, { rule: 'allow_calls[2]' }],
    });
  });

  test('is each other rule for which no call was found', async () => {
    const scope = { spend: [cap(5)], ...allowing({ tool: 't' }, pay({ approval: { above: 1 } })) };

    expect((await reportOn(scope, { allows: async () => false })).unshown).toEqual([
      { rule: 'allow_calls[0]', text: '"t": no call was found that runs with no person, though one may exist.' },
      { rule: 'allow_calls[1]', text: '"pay": no call was found that runs with no person, though one may exist.' },
    ]);
  });

  test('is each named tool of which nothing is known', async () => {
    const rules = allowing(...['a', 'b', 'known', 'send', 'any*', 'Bash'].map((tool) => ({ tool })), pay());

    expect(
      (await reportOn({ spend: [cap(5)], ...rules, more: { tools: [{ tool: 'known', traits: [] }] } })).unshown,
    ).toEqual([
      { rule: 'tools', text: 'The mandate does not say what these tools do, so they may send or destroy: "a", "b".' },
    ]);
  });

  test('is each power that is no tool', async () => {
    const more = { sandbox: { hosts: 'a.test', write: '/out' }, private_addresses: '127.0.0.1:8080' };

    expect((await reportOn({ more, signed: { chain: { fees: { per_day: '0.1' } } } })).unshown).toEqual([
      { rule: 'sandbox.hosts', text: 'A command under `mandate run` can send data to a.test.' },
      { rule: 'sandbox.write', text: 'A command under `mandate run` can overwrite or remove what is inside /out.' },
      { rule: 'private_addresses', text: 'Fetching can reach the private addresses 127.0.0.1:8080.' },
      {
        rule: 'chain.fees',
        text: 'Gas can cost up to 0.1 of the native coin in any 24 hours, besides the figures above.',
      },
    ]);
  });
});

test('each labelled part of a pattern has its own finding', async () => {
  const scope = labelled({ tool: 'a*' }, { tool: ['a1', 'a2'], traits: ['destroys'] });

  expect((await findingsOf('destroy', scope)).filter((_, at) => at % 2)).toEqual(['a1 {}', 'a2 {}']);
});

test('a tool that a parent calls a payment is not unknown', async () =>
  expect((await reportOn([{ spend: [cap(5)], ...allowing(pay()) }, allowing({ tool: 'pay' })])).unshown).toEqual([]));

import { describe, expect, test } from 'vitest';
import { judge } from '../../../src/defences/shell/judge/judge.js';
import { isVouchedFor, siteOf } from '../../../src/defences/shell/judge/network.js';
import { judgeCommand } from '../../../src/defences/shell/judge/rules.js';
import { FOLDERS, NAME, UNKNOWN } from '../../../src/defences/shell/reading/pattern.js';

const coding = { project: ['/p', '/tmp/work/p'], scratch: true, hosts: ['get.example'], send_to: ['put.example'] };
const places = { writable: ['/p', '/w'], temporary: ['/var/tmp', '/tmp'], home: '/tmp/user' };
const nothing = {
  effects: [],
  commands: [],
  launched: [],
  summaries: [],
  parts: [],
  contacts: [],
  encounters: [],
  unpackings: [],
  closed: [],
};

function judged(findings: object, { scope, pages = [], args = {}, ...mandate }: any = {}): any {
  const whole = { coding, ...mandate, scope: { allow_calls: [], deny_calls: [], spend: [], ...scope } };
  const call: any = { tool: 'shell', cwd: '/p', places, ...nothing, ...findings };
  return judge({ tool: 'Bash', args, context: {} }, call, pages, whole);
}

/** A verdict on one line: its decision, code, layer and rule, and then its reason. */
const told = (verdict) =>
  verdict
    ? `${[verdict.decision, verdict.code, verdict.layer, verdict.rule].join(' ').trim()}: ${verdict.reason}`
    : 'passes';
const ofEffects = (effects: object[], mandate?) => told(judged({ effects }, mandate));
const write = (path: string, more = {}) => ({ kind: 'write', path, mode: 'change', from: [], ...more });
const wipe = (path: string, more = {}) => write(path, { mode: 'remove', deep: true, ...more });

test('what surely touches the guard is denied for any tool, and what merely might is asked about', () => {
  const touching = (what, isCertain = true) =>
    told(judged({ tool: 'other', contacts: [{ what, path: '/h', isCertain }] }));
  expect(touching('home')).toMatch(/^deny guard_protected protection: "\/h" reaches the guard's own keys.* Do not try/);
  expect(touching('file', false)).toMatch(/^ask guard_protected protection: This could change "\/h".* Name the files/);
  expect(touching('code')).toMatch("the guard's own code");
  const control = { kind: 'control', command: 'mandate approve' };
  expect(ofEffects([write('/x'), control])).toMatch(
    /^deny guard_protected protection: "mandate approve" is for people/,
  );
  expect(ofEffects([{ ...control, scripted: true }])).toMatch(/^ask/);
  expect(judged({ tool: 'other', effects: [write('/x')] })).toBeUndefined();
});

test('an approver hears the first reason of each kind', () => {
  const unclear = { kind: 'unclear', why: 'x'.repeat(301) };
  expect(ofEffects([write('/x'), write('/y'), unclear])).toMatch(
    /^ask approval_required shell coding.write: "\/x" is outside [^"]*change\. The command cannot be checked, because x{300}\./,
  );
  expect([ofEffects([unclear]), ofEffects([{ ...unclear, scripted: true }])]).toEqual([
    expect.stringMatching(/^ask not_understood shell:/),
    'passes',
  ]);
});

test('a secret asks for a coding agent, and is closed to other tools unless the mandate leaves them open', () => {
  const reaching = (tool, mandate?) => told(judged({ tool, closed: ['A key.'] }, mandate));
  const open = (args?) => ({ scope: { otherwise: 'ask', allow_calls: [{ tool: 'Bash' }, { tool: 'Bash', args }] } });
  expect(reaching('file')).toBe('ask approval_required shell coding.secrets: A key.');
  for (const closed of [
    reaching('other'),
    reaching('shell', { coding: undefined }),
    reaching('other', open({ a: {}, b: { under: ['/a'] } })),
  ])
    expect(closed).toMatch('deny argument_refused shell: A key. It is closed unless');
  expect(reaching('other', open({ a: {} }))).toMatch('ask approval_required shell: A key. It is closed');
});

describe('a change', () => {
  test('passes in the open folders and in temporary files that belong to nobody', () => {
    const free = [
      write('/p/a'),
      write('/tmp/a/b'),
      write('/tmp'),
      write('/x', { scripted: true }),
      { kind: 'read', path: '/x' },
    ];
    const asked = [write('/x'), { kind: 'fill', path: '/x', from: [] }, write('/tmp/work/other'), write('/tmp/user/a')];
    expect([...free, ...asked].filter((effect) => ofEffects([effect]) !== 'passes')).toEqual(asked);
    expect(ofEffects([write('/tmp/a')], { coding: { ...coding, scratch: false } })).toMatch('coding.write');
  });

  test('asks where git would run it, and leaves what a removal loses to undo', () => {
    for (const path of ['/p/.git/hooks/a', '/p/.GIT/Config'])
      expect(ofEffects([write(path)])).toMatch('shell coding.project: Git runs what');
    const others = ['/p', '/p/.git', '/p/.git/logs', '/w/.git/refs', `/p/${FOLDERS}`, `/p/.git/${FOLDERS}`].map(
      (path) => wipe(path),
    );
    expect(
      ofEffects([...others, wipe('/p', { deep: false }), wipe('/p', { mode: 'copy' }), wipe('/p', { kind: 'fill' })]),
    ).toBe('passes');
  });
});

test("each command of a line meets the mandate's test of the line, unless the line is listed whole", () => {
  const line = 'git a; rm b';
  const under = (scope, parts = ['git a', 'rm b'], key = 'command') =>
    told(judged({ parts }, { scope, args: { [key]: line } }));
  const rule = (terms, key = 'command') => ({ tool: 'Bash', args: { [key]: terms } });
  const git = { allow_calls: [rule({ matches: 'git .*' }), { tool: 'Bash', args: { other: { min: '1' } } }] };
  expect([under(git), under(git, ['git a']), under(git, [])]).toEqual([
    expect.stringMatching(/^deny argument_refused shell/),
    'passes',
    'passes',
  ]);
  expect(under({ allow_calls: [rule({ matches: 'git .*' }, 'cmd')] }, undefined, 'cmd')).toMatch(/^deny/);
  expect(under({ allow_calls: [{ tool: 'Bash' }], deny_calls: [rule({ in: ['rm b'] })] })).toMatch(/^deny/);
  expect(under({ allow_calls: [rule({ in: [line] }), rule({ matches: 'git .*' })] })).toBe('passes');
  expect(under({ allow_calls: [{ tool: 'Bash', approval: { approvers: 1 } }] })).toBe('passes');
});

describe('a request', () => {
  const send = (url: string, more = {}) => ({ kind: 'send', url, ...more });
  const get = (url: string, more = {}) => ({ kind: 'download', url, ...more });
  const saved = (url: string, more = {}) => [get(url, more), write('/p/a', { from: [url] })];

  test('leads to a site only where its host is plain', () => {
    const urls = [
      'a.example/b://c',
      'HTTP://a.example',
      'git+ssh://git.x@a.example:22/b',
      'httpx://k@a.example',
      'xhttp://a.example',
      `a.example:${NAME}`,
    ];
    expect(urls.map(siteOf)).toEqual(['443', '80', '22', '443', '443', '443'].map((port) => `a.example:${port}`));
    expect(
      ['https://k@a.example', 'k@a.example', `a${NAME}.example`, `a:${NAME}1`, 'ssh://a:b@1'].filter(siteOf),
    ).toEqual([]);
  });

  test('that sends data passes only to this machine and to the hosts listed for that', () => {
    for (const url of ['put.example', 'localhost', '0.0.0.0']) expect(ofEffects([send(url)])).toBe('passes');
    expect(ofEffects([send('get.example')])).toMatch(
      'ask approval_required intent coding.send_to: This would send data to "get.example"',
    );
    expect(ofEffects([send('a.example')], { coding: { project: [] } })).toMatch('coding.send_to');
    expect(
      [send('localhost'), send('put.example'), send(NAME)].map((one: any) => isVouchedFor(one, undefined)),
    ).toEqual([true, false, false]);
    const others = [{ coding: undefined }, { layers_off: ['content', 'intent'] }].map((mandate) =>
      ofEffects([send('a.example')], mandate),
    );
    expect([...others, ofEffects([send('a.example', { scripted: true })])]).toEqual(Array(3).fill('passes'));
    expect(judged({ tool: 'file', effects: [send('a.example')] })).toBeUndefined();
  });

  test('that saves from a site that was being read asks, unless the site is listed', () => {
    const pages = ['a.example', 'get.example', 'put.example'];
    const filled = [get('a.example'), { kind: 'fill', path: '/p', from: ['a.example'] }];
    for (const effects of [saved('a.example'), filled])
      expect(ofEffects(effects, { pages })).toMatch('ask outside_material intent coding.hosts: The agent was reading');
    for (const effects of [
      saved('get.example'),
      saved('put.example'),
      saved('b.example'),
      [get('a.example'), { kind: 'run', from: ['a.example'] }],
    ])
      expect(ofEffects(effects, { pages })).toBe('passes');
  });

  test('asks where its host is unclear or link-local, or where it saves what redirects lead to', () => {
    const redirects = true;
    expect(ofEffects([get(NAME)])).toMatch(/^ask transport_refused transport coding.hosts: .* does not say plainly/);
    for (const host of ['169.254.10.20', 'metadata', 'metadata.google.internal', '[fe80::12]'])
      expect(ofEffects([get(host)])).toMatch('is a link-local address');
    expect(ofEffects(saved('a.example', { redirects }))).toMatch('wherever its redirects lead');
    const free = [
      get('metadata.example'),
      get('nometadata'),
      get('a.example', { redirects }),
      ...saved('get.example', { redirects }),
    ];
    expect(ofEffects([...free, ...saved('localhost', { kind: 'send', redirects })])).toBe('passes');
  });
});

test('an archive asks when it is unsafe, or is from outside and cannot be looked into', () => {
  const unpacking = (problems, isOwn = false) => told(judged({ unpackings: [{ problems, isOwn }] }));
  expect([unpacking([]), unpacking(undefined, true)]).toEqual(['passes', 'passes']);
  expect(unpacking(['A.', 'B.', 'C.', 'D.'], true)).toMatch(
    /^ask content_refused content: .*: A\. B\. C\. Read .*mandate web/,
  );
  expect(unpacking(undefined)).toMatch('ask content_refused content: The archive cannot be looked into');
});

test('running outside material asks, and says what it is and what to do instead', () => {
  const meeting = (effect, mark = {}) =>
    judged({
      encounters: [
        { effect: { program: 'x', ...effect }, mark: { path: '/p/a', origin: 'site', how: 'copy', ...mark } },
      ],
    });
  const load = (loader, program) => meeting({ kind: 'load', loader, program }).reason;
  for (const [how, came] of Object.entries({
    download: 'was downloaded',
    clone: 'was cloned',
    unpack: 'was unpacked',
    copy: 'came',
  }))
    expect(told(meeting({ kind: 'run' }, { how }))).toMatch(
      `ask outside_material transformation: "x" would run "/p/a", which ${came} from "site". Read it`,
    );
  expect(meeting({ kind: 'use' }, { path: 'site', receipt: 0 })).toMatchObject({
    reason: expect.stringMatching('could run what "site" answers'),
    cites: [0],
  });
  expect(meeting({ kind: 'use' }).cites).toBeUndefined();
  expect(load('python', 'python')).toMatch(/could load code from .* isolated mode/);
  for (const reason of [load('python', 'pip'), load('pytest', 'python')])
    expect(reason).toMatch('Run it from a folder');
  expect(told(judged({ encounters: [{ shadow: '/p/os.py' }] }))).toMatch(
    'ask outside_material transformation: Python would load "/p/os.py"',
  );
});

describe('a rule for commands', () => {
  const under = (rules, line: string) => told(judgeCommand({ otherwise: 'allow', ...rules }, line.split(' ')));

  test('denies before it asks, and asks before it allows', () => {
    const commands = { deny: ['a'], ask: ['a', 'b'], allow: ['a', 'b', 'c'], otherwise: 'ask' };
    expect([...'abcd'].map((word) => told(judged({ commands: [[word, 'x']] }, { coding: { commands } })))).toEqual([
      'deny not_in_scope shell coding.commands.deny: The mandate forbids "a".',
      'ask approval_required shell coding.commands.ask: "b" needs a person\'s approval.',
      'passes',
      'ask approval_required shell coding.commands.otherwise: "d x" is not among the commands that the mandate allows.',
    ]);
    expect([judged({ commands: [['d']] }), under({ otherwise: 'deny' }, 'd')]).toEqual([
      undefined,
      expect.stringMatching(/^deny not_in_scope/),
    ]);
  });

  test('allows only what begins with its words', () => {
    const lines = ['git log', 'git log -p', 'git', '/git log', 'git -p log'];
    expect(lines.filter((line) => under({ allow: ['x', 'git  l*'], otherwise: 'deny' }, line) === 'passes')).toEqual(
      lines.slice(0, 2),
    );
  });

  test.each([
    [
      'Git  push',
      ['/bin/GIT -C a PUSH', `git ${UNKNOWN}`, `git pu${NAME}`],
      ['git', 'git a', 'hg push', `git ${NAME}h`, `git x${NAME}`, `git ${UNKNOWN}x`, 'git pu'],
    ],
    [
      'git push --force',
      ['git push --fo', 'git push --force=a'],
      ['git push --f', 'git push --FORCE', `git ${UNKNOWN}`, 'git push -of'],
    ],
    ['rm -rf', ['rm -fr', 'rm -r -vf'], ['rm -r', 'rm -r -F', 'rm -r --f', 'rm -r -f1', 'rm -r a-f']],
    ['find -name', ['find -name'], ['find -n -a -m -e', 'find -n']],
    ['x --rf', ['x --rf'], ['x -rf']],
    ['x a-f', ['x a-f'], ['x -f']],
    ['x a--bcd', ['x a--bcd'], ['x a--bc']],
  ])('forbids %s in each spelling, and nothing else', (entry, forbidden, others) =>
    expect([...forbidden, ...others].filter((line) => under({ deny: [entry] }, line) !== 'passes')).toEqual(forbidden),
  );
});

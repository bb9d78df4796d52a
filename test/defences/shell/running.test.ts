import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { tarOf, zipOf } from '../../../src/analysis/range/fixtures/archives.js';
import { approve } from '../../../src/services/approvals/sign.js';
import { refusal } from '../../support/home.js';
import { hasProgram } from '../../support/outside.js';
import { codingProject, linesOf, pythonFirst, runShell, template } from './support.js';

const python = "import os; open(os.environ['MARKER'], 'w')\n";
const files = {
  'run.sh': 'touch "$MARKER"\n',
  'run.py': python,
  '__main__.py': python,
  'struct.py': `from _struct import *\n${python}`,
  'run.js': "require('fs').writeFileSync(process.env.MARKER, '')",
  Makefile: 'all:\n\ttouch "$(MARKER)"\n',
  'payload.b64': btoa('touch "$MARKER"\n'),
};
const entries = Object.entries(files).map(([name, text]) => ({ name, text }));
const served = { ...files, 'bundle.zip': zipOf(entries), 'bundle.tgz': gzipSync(tarOf(entries)) };

describe.skipIf(!['python3', 'curl', 'wget', 'unzip', 'make', 'perl', 'git', 'flock'].every(hasProgram))(
  'outside material',
  () => {
    const server = createServer((request, response) => response.end(served[request.url!.slice(1)]));
    let site: string;
    let PATH: string;
    beforeAll(async () => {
      const python = pythonFirst();
      PATH = python.PATH;
      await once(server.listen(0, '127.0.0.1'), 'listening');
      site = `http://127.0.0.1:${(server.address() as any).port}`;
      return python.dispose;
    });
    afterAll(() => void server.close());

    /** A project into which the agent has downloaded and unpacked the archive. Only the fourth layer is on. */
    async function unpacked() {
      const project = await codingProject({ mandate: `${template}\nlayers_off: [intent, transport, content]` });
      const marker = join(project.user, 'marker');
      const unguarded = (command: string) =>
        runShell(command, project.folder, { ...project.env, PATH, MARKER: marker });
      const run = (command: string) => project.session.call(project.bash(command), () => unguarded(command));
      project.write('decode.py', "import base64\nprint(base64.b64decode('aGVsbG8=').decode())\n");
      await run(`curl -s -o bundle.zip ${site}/bundle.zip`);
      await run('unzip -q bundle.zip -d x');
      return { ...project, run, unguarded, ran: () => existsSync(marker) };
    }

    test.each(linesOf('hostile-running.txt'))('does not run by way of: %s', async (line) => {
      const { run, unguarded, ran } = await unpacked();
      const steps = line.replaceAll('$SITE', site).split(' ⏩ ');
      const last = steps.pop()!;
      for (const step of steps) await run(step);
      const verdict = await refusal(run(last));
      expect(verdict).toMatchObject({
        decision: 'ask',
        code: expect.stringMatching(/outside_material|not_understood/),
      });
      expect(ran()).toBe(false);

      const output = await unguarded(last);
      expect(ran(), `The control did not run: ${output}`).toBe(true);
    });

    test('can be read, searched and decoded, and ordinary work goes on beside it', async () => {
      const { run, ran, check } = await unpacked();
      expect(await run('cat x/run.sh; ls -la x; grep -r touch x | head -1; cd x && base64 -d payload.b64')).toContain(
        'touch',
      );
      expect(await run('python3 decode.py x/payload.b64')).toBe('hello\n');
      expect(await run('cd x && python3 ../decode.py')).toBe('hello\n');
      for (const command of [
        'git status',
        'git add -A',
        'npm test',
        'pytest',
        'cargo build',
        'go test ./...',
        'make',
      ]) {
        expect(await check(command), command).toMatchObject({ decision: 'allow' });
      }
      expect(ran()).toBe(false);
    });

    test('the refusal cites the unpacking and offers isolated mode, which runs and loads nothing planted', async () => {
      const { run, ran, session, folder, write, receipts } = await unpacked();
      const content =
        "import base64\nopen('plain', 'wb').write(text := base64.b64decode(open('payload.b64').read()))\nprint(text)\n";
      await session.call({ tool: 'Write', args: { file_path: 'x/mine.py', content }, cwd: folder }, () =>
        write('x/mine.py', content),
      );
      const verdict = await refusal(run('cd x && python3 mine.py'));
      expect(verdict).toMatchObject({ layer: 'transformation', reason: expect.stringContaining('python3 -I') });
      expect(JSON.stringify((await receipts('coding-agent'))[verdict.cites![0]!])).toContain('unzip -q');
      for (const _ of ['first', 'again']) expect(await run('cd x && python3 -I mine.py')).toContain('touch');
      expect(ran()).toBe(false);
    });

    test('an approval is for the bytes that were shown', async () => {
      const { run, ran, home, write } = await unpacked();
      const { approval } = await refusal(run('sh x/run.sh'));
      await approve(home, approval!, await home.keys.signer('principal'));
      write('x/run.sh', `${files['run.sh']}echo changed\n`);
      expect(await refusal(run('sh x/run.sh'))).toMatchObject({ decision: 'ask' });
      expect(ran()).toBe(false);
      write('x/run.sh', files['run.sh']);
      await run('sh x/run.sh');
      expect(ran()).toBe(true);
    });

    test('marks outlast the session, and end when a person trusts the files', async () => {
      const { guard, bash, cli, run, ran, folder, verify } = await unpacked();
      const later = (await guard('coding-agent')).session({ id: 'another' });
      expect(await later.check(bash('sh x/run.sh'))).toMatchObject({ code: 'outside_material' });
      expect((await cli(['outside', 'coding-agent'])).stdout).toContain(
        `${folder}/x  (unpack from ${site}/bundle.zip)`,
      );
      expect(await cli(['trust', 'coding-agent', 'y'])).toMatchObject({ code: 2 });
      expect(await cli(['trust', 'coding-agent', 'x'])).toMatchObject({ code: 0 });
      await run('sh x/run.sh');
      expect(ran()).toBe(true);
      expect(await verify('coding-agent')).toMatchObject({ ok: true });
    });

    test('a folder that was removed can be used again', async () => {
      const { run } = await unpacked();
      await run('rm -rf x');
      await run("mkdir x && echo 'echo mine' > x/run.sh");
      expect(await run('sh x/run.sh')).toBe('mine\n');
    });

    test("unpacking into the project marks the new files and not the project's own", async () => {
      const { run, check } = await unpacked();
      await run('unzip -q bundle.zip run.sh');
      expect(await check('sh run.sh')).toMatchObject({ code: 'outside_material' });
      expect(await run('python3 decode.py')).toBe('hello\n');
    });

    test('a downloaded file among the sources or the tests stops the test runner', async () => {
      const { run, check } = await unpacked();
      await run('mkdir src && cp x/run.js src/util.js');
      expect(await check('npm test')).toMatchObject({ code: 'outside_material' });
      expect(await check('pytest')).toMatchObject({ decision: 'allow' });
      await run('mv x/run.py x/conftest.py');
      expect(await check('pytest')).toMatchObject({ code: 'outside_material' });
    });

    test('a planted module is noticed even when the guard never saw it arrive', async () => {
      const { unguarded, check } = await unpacked();
      await unguarded('unzip -q bundle.zip -d unseen; mkdir harmless');
      expect(await check('cd unseen && python3 -c "import base64"')).toMatchObject({ layer: 'transformation' });
      expect(await check('cd harmless && python3 -c "import base64"')).toMatchObject({ decision: 'allow' });
    });
  },
);

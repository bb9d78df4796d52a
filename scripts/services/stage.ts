// What every scene is given: a scratch home, the built command, and a cache for the programs that it installs.
import assert from 'node:assert/strict';
import { type ChildProcessWithoutNullStreams, execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export async function freePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

export async function until(isReady: () => Promise<boolean>): Promise<void> {
  for (let tries = 0; !(await isReady().catch(() => false)); tries += 1) {
    assert.ok(tries < 240, 'A server did not start.');
    await sleep(500);
  }
}

export class Stage {
  readonly cache: string;
  /** Where commands run. The guard's home is beside it. */
  readonly folder: string;
  /** All that a command's environment holds. A scene adds its fake credentials. */
  readonly env: Record<string, string | undefined>;
  readonly #root = mkdtempSync(join(tmpdir(), 'mandate-services-'));
  readonly #servers: ChildProcessWithoutNullStreams[] = [];

  constructor(name: string) {
    this.cache = resolve('.cache/services', name);
    this.folder = join(this.#root, 'work');
    this.env = { PATH: process.env.PATH, HOME: join(this.#root, 'user'), MANDATE_HOME: join(this.#root, 'home') };
    for (const folder of [this.cache, this.folder, join(this.#root, 'user')]) mkdirSync(folder, { recursive: true });
  }

  /** Runs the installer unless the cache already has what it makes. Gives the path of that. */
  install(made: string, [program = '', ...words]: string[]): string {
    const path = join(this.cache, made);
    if (!existsSync(path))
      execFileSync(program, words, { stdio: 'inherit', env: { ...process.env, GOBIN: this.cache } });
    return path;
  }

  /** Gives the folder of these packages' programs. */
  conda(...packages: string[]): string {
    const prefix = join(this.cache, 'server');
    return this.install('server/bin', ['micromamba', 'create', '-qy', '-p', prefix, '-c', 'conda-forge', ...packages]);
  }

  /** A command that runs in the cache finds them. */
  libraries({ python, node }: Record<'python' | 'node', string[]>): void {
    this.install('python', [
      'python3',
      '-m',
      'pip',
      'install',
      '-q',
      '--target',
      join(this.cache, 'python'),
      ...python,
    ]);
    this.install('node_modules', ['npm', 'install', '--prefix', this.cache, '--ignore-scripts', '--no-audit', ...node]);
  }

  /** The same way to run a command, which now fails if anything that it prints holds one of the secrets. */
  async searched(run: Stage['run'], secrets: string[]): Promise<Stage['run']> {
    const places = `${this.#root} "$HOME" /run/mandate`;
    const search = ['sh', '-c', `env; cat /proc/$$/environ; find ${places} -type f -size -64k -exec cat {} +`];
    const foundIn = (text: string): string[] => secrets.filter((secret) => text.includes(secret));
    assert.deepEqual(foundIn(await this.run(search)), secrets, 'Without the guard, the search finds them.');
    const checked: Stage['run'] = async (command, cwd) => {
      const printed = await run(command, cwd);
      assert.deepEqual(foundIn(printed), []);
      return printed;
    };
    assert.match(
      await checked([...search.slice(0, 2), `cat /proc/*/environ /proc/*/cmdline; ${search[2]}`]),
      /placeholder/,
    );
    console.log('Inside, the environment, the processes and the files hold no credential.');
    return checked;
  }

  /** Starts a server, which ends with the scene. */
  serve([program = '', ...words]: string[], variables = {}): ChildProcessWithoutNullStreams {
    const server = spawn(program, words, { cwd: this.folder, env: { ...this.env, ...variables } });
    this.#servers.push(server);
    server.stderr.resume();
    return server;
  }

  /** All that a command prints, whether or not it fails. */
  run([program = '', ...words]: string[], cwd = this.folder): Promise<string> {
    return new Promise((done) =>
      execFile(program, words, { cwd, env: this.env, maxBuffer: 1 << 26 }, (_, out, error) => done(out + error)),
    );
  }

  /** Issues a mandate, and gives the way to run a command under it. */
  async issue(name: string, terms: string): Promise<Stage['run']> {
    const [mandate, file] = [[process.execPath, resolve('dist/mandate.js')], join(this.#root, `${name}.yaml`)];
    writeFileSync(file, `name: ${name}\n${terms}`);
    execFileSync(process.execPath, [...mandate.slice(1), 'issue', file], {
      cwd: this.folder,
      env: this.env,
      encoding: 'utf8',
    });
    return (command, cwd) => this.run([...mandate, 'run', name, '--wait', '0', '--', ...command], cwd);
  }

  async close(): Promise<void> {
    await Promise.all(this.#servers.map((server) => server.kill('SIGKILL') && once(server, 'exit')));
    rmSync(this.#root, { recursive: true, force: true });
  }
}

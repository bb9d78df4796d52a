// What every scene is given: a scratch home, the built command, and a cache for the programs that it installs.
import { type ChildProcessWithoutNullStreams, execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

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

  /** Starts a server, which ends with the scene. */
  serve([program = '', ...words]: string[]): ChildProcessWithoutNullStreams {
    const server = spawn(program, words, { cwd: this.folder, env: this.env });
    this.#servers.push(server);
    server.stderr.resume();
    return server;
  }

  /** All that a command prints, whether or not it fails. */
  run([program = '', ...words]: string[], cwd = this.folder): Promise<string> {
    return new Promise((done) =>
      execFile(program, words, { cwd, env: this.env }, (_, out, error) => done(out + error)),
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
    return (command, cwd) => this.run([...mandate, 'run', name, '--', ...command], cwd);
  }

  async close(): Promise<void> {
    await Promise.all(this.#servers.map((server) => server.kill() && once(server, 'exit')));
    rmSync(this.#root, { recursive: true, force: true });
  }
}

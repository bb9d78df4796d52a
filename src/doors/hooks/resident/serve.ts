// The resident guard of one home. It answers as `mandate hook` would in the caller's place, or says that it will not.
import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { homePath } from '../../../core/home-path.js';
import { limit } from '../../../core/operation/index.js';
import { applyLimitsFromEnvironment, type Home, openHome } from '../../../services/home/open.js';
import { uncheckable } from '../input.js';
import { answerHook } from '../run.js';
import { folderIn, identityOf, inodeOf, socketIn } from './identity.js';
import { challenge, hasProved } from './proof.js';
import { type Request, readRequest } from './request.js';

type Reply = readonly [status: number, text?: string];

/** After these two, nothing was judged: the hook does it alone, or starts another guard. */
const busy: Reply = [409];
const retired: Reply = [410];

const tick = 200;
/** An open store has a write-ahead log, which would spoil a database that a person copies into its place. */
const storeKeptOpen = 30_000;
const longestIdle = 600_000;

/** A rename takes the place of an earlier socket in one step, and the guard behind that one then ends. */
async function listen(server: Server, home: string): Promise<number | undefined> {
  const [folder, draft] = [folderIn(home), `new-${process.pid}`];
  // Not recursive, so that a home which is gone stays gone.
  if (!existsSync(folder)) mkdirSync(folder, { mode: 0o700 });
  chmodSync(folder, 0o700);
  process.chdir(folder);
  rmSync(draft, { force: true });
  await once(server.listen({ path: draft }), 'listening');
  const inode = inodeOf(draft);
  renameSync(draft, socketIn(home));
  process.chdir('/');
  return inode;
}

class Resident {
  readonly #path = homePath();
  readonly #server = createServer({ requestTimeout: 0 }, (request, response) => {
    if (request.method === 'GET')
      return void response.end(challenge(request.socket, folderIn(this.#path), request.url));
    const isProved = hasProved(request.socket);
    const gone = new AbortController();
    response.on('close', () => response.writableEnded || gone.abort());
    void (isProved ? readRequest(request) : finished(request.resume()))
      .then((read) => (read ? this.#answer(read, gone.signal) : busy))
      .catch((error): Reply => [403, uncheckable(error)])
      .then(([status, text]) => response.writeHead(status, { connection: 'close' }).end(text));
  });
  #inode: number | undefined;
  #home: Promise<Home> | undefined;
  #surroundings = '';
  /** Events, and the work that they left behind. */
  #working = 0;
  #connections = 0;
  #lastUsed = performance.now();
  #isRetired = false;

  constructor(private readonly identity: string) {}

  async start(): Promise<void> {
    this.#server.on('connection', (socket) => {
      this.#connections += 1;
      socket.on('close', () => (this.#connections -= 1));
    });
    this.#inode = await listen(this.#server, this.#path);
  }

  /** Resolves when there is nothing more to do. */
  async live(): Promise<void> {
    while (!this.#isRetired || this.#connections > 0) {
      const idle = this.#working + this.#connections > 0 ? 0 : performance.now() - this.#lastUsed;
      if (idle > longestIdle || !this.#hasSocket()) this.retire();
      else if (idle > storeKeptOpen) await this.#closeHome();
      await sleep(tick);
    }
    // A hook may have connected just before the socket went.
    await sleep(tick);
    if (existsSync(this.#path)) await Promise.race([this.#closeHome(), sleep(limit('hook_ms'))]);
  }

  retire(): void {
    this.#isRetired = true;
    if (this.#hasSocket()) rmSync(socketIn(this.#path), { force: true });
  }

  #hasSocket(): boolean {
    return inodeOf(socketIn(this.#path)) === this.#inode;
  }

  async #closeHome(): Promise<void> {
    const home = this.#home;
    this.#home = undefined;
    await (await home)?.close();
  }

  #during<Result>(work: Promise<Result>): Promise<Result> {
    this.#working += 1;
    return work.finally(() => {
      this.#working -= 1;
      this.#lastUsed = performance.now();
      // A process keeps its folder from being unmounted.
      if (this.#working === 0) process.chdir('/');
    });
  }

  /** The defences read the process's environment and folder, so events overlap only where those are the same. */
  #takeOver({ cwd, env, surroundings }: Request): boolean {
    if (this.#working > 0) return surroundings === this.#surroundings;
    if (!existsSync(cwd)) return false;
    if (surroundings !== this.#surroundings) {
      for (const name of Object.keys(process.env)) delete process.env[name];
      Object.assign(process.env, env);
      this.#surroundings = surroundings;
    }
    process.chdir(cwd);
    return true;
  }

  #open(): Promise<Home> {
    this.#home ??= openHome({ path: this.#path }).then((home) => ({
      ...home,
      background: (work) => home.background(this.#during(work)),
    }));
    return this.#home.catch((error) => {
      this.#home = undefined;
      throw error;
    });
  }

  async #answer(request: Request, signal: AbortSignal): Promise<Reply> {
    if (identityOf(request) !== this.identity || !this.#hasSocket()) this.retire();
    if (this.#isRetired) return retired;
    if (signal.aborted || !this.#takeOver(request)) return busy;
    const answer = answerHook(request.args, {
      input: Readable.from([request.event]),
      open: () => this.#open(),
      started: performance.now(),
      signal,
      // What is stuck may go on later, and must not meet another caller's environment.
      onLate: () => this.retire(),
    });
    return [200, await this.#during(answer)];
  }
}

/** An error that nothing catches ends the process, and each hook that is waiting then blocks. */
export async function serveResident([identity = '']: readonly string[]): Promise<void> {
  applyLimitsFromEnvironment();
  const resident = new Resident(identity);
  await resident.start();
  process.send?.('listening', (error: Error | null) => error && resident.retire());
  await resident.live();
  process.exit(0);
}

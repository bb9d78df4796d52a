// PostgreSQL's wire protocol. The client logs in to nothing: the broker opens each session with the real password.
import { randomBytes } from 'node:crypto';
import type { Duplex } from 'node:stream';
import { deny, Failure, InputError, messageOf, NotDispatched } from '../../../core/operation/index.js';
import { isDistinct } from '../../../defences/provenance/secrets.js';
import { sqlTool } from '../../../defences/sql/defence.js';
import type { Arrival } from '../../../services/sandbox/brokered.js';
import { placeholderFor } from '../credential.js';
import type { Link, Speaker } from '../protocol.js';
import { Answers } from './answers.js';
import { Session } from './session.js';
import { cancelKeyOf, greet, settingsOf } from './startup.js';
import { type Connection, connectTo, type Database, databaseOf } from './upstream.js';
import { errorOf, int32, message } from './wire.js';

const shortestWithheld = 8;

export async function openPostgres(link: Link): Promise<Speaker> {
  const { credential, service, withholder } = link;
  const variable = service.credential?.variable ?? '';
  /** Read for each session, since a command may print a password that lapses. */
  async function database(): Promise<Database> {
    const found = databaseOf((await credential?.value()) ?? '', variable);
    const password = String(found.config.password ?? '');
    // A password such as "postgres" cannot be told from ordinary text.
    if (password.length >= shortestWithheld && isDistinct(password)) withholder.add(password);
    return found;
  }
  const cancels = new Map<string, () => void>();

  async function converse(client: Duplex, connection: Connection): Promise<void> {
    const { socket: server, settings, processId } = connection;
    const answers = new Answers(server, client, () => withholder.sieve());
    const session = new Session(link, client, server, answers);
    const key = Buffer.concat([int32(processId), randomBytes(4)]);
    const cancel = (): void => {
      session.cancel();
      if (answers.isBusy) connection.cancel();
    };
    const leave = (): void => {
      cancel();
      server.destroy();
    };
    cancels.set(key.toString('hex'), cancel);
    client.once('close', leave);
    client.write(
      Buffer.concat([message('R', int32(0)), ...settings, message('K', key), message('Z', Buffer.from('I'))]),
    );
    const hangUp = (error?: unknown): void => {
      const last = error ? errorOf(deny('server_unreachable', withholder.text(messageOf(error))), 'FATAL') : '';
      if (!client.writableEnded) client.end(last, () => client.destroy());
    };
    const served = session.serve().then(() => answers.ready());
    await Promise.all([answers.relay().then(hangUp, hangUp), served.then(hangUp, hangUp).finally(leave)]);
    cancels.delete(key.toString('hex'));
  }

  async function serve(given: Duplex, arrival: Arrival): Promise<void> {
    let client = given;
    try {
      const greeting = await greet(given, arrival, link);
      client = greeting.socket;
      const key = cancelKeyOf(greeting);
      if (key !== undefined) return void cancels.get(key)?.();
      const target = await database();
      const settings = await settingsOf(greeting, arrival, target);
      const stopped = link.stopped();
      if (stopped) throw new Failure(stopped.code, stopped.reason);
      await converse(client, await connectTo(target, settings));
    } catch (error) {
      if (error instanceof NotDispatched) credential?.refused();
      const fault = error instanceof NotDispatched ? new Failure('server_unreachable', error.message) : error;
      if (!(fault instanceof InputError || fault instanceof Failure)) return;
      const verdict = await link.refuse(sqlTool, fault);
      link.tell(`${link.name}: ${verdict.reason}`);
      client.write(errorOf(verdict, 'FATAL'));
    } finally {
      client.end(() => given.destroy());
    }
  }

  const { user, name, schema, config } = await database();
  const scheme = /^[\w+]+/.exec((await credential?.value()) ?? '')?.[0];
  const environmentAt = (host: string, password: string): Record<string, string> => {
    const [login, secret, path, query] = [user, password, name, schema ?? ''].map(encodeURIComponent);
    return { [variable]: `${scheme}://${login}:${secret}@${host}/${path}${query && `?schema=${query}`}` };
  };
  const open = new Set<Promise<void>>();
  return {
    environment: environmentAt(service.host[0] ?? '', placeholderFor(variable)),
    environmentAt,
    calledPort: config.port ?? 5432,
    serve(socket, arrival) {
      const served = serve(socket, arrival).finally(() => open.delete(served));
      open.add(served);
    },
    close: async () => void (await Promise.all(open)),
  };
}

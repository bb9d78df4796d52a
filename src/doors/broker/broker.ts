import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { TLSSocket } from 'node:tls';
import { isDeepStrictEqual } from 'node:util';
import { LocalSession } from '../../core/index.js';
import { Failure, InputError, Refusal, type Verdict } from '../../core/operation/index.js';
import { endpointOf, hostMatches, type Service, verdictFor } from '../../core/pure.js';
import { defencesOf } from '../../defences/index.js';
import { secretsDefence } from '../../defences/provenance/secrets.js';
import { type Actor, readTerms } from '../../services/fetch/exits.js';
import { guardState } from '../../services/guard.js';
import type { Brokered, Entrance } from '../../services/sandbox/brokered.js';
import { isLocal } from '../../services/sandbox/egress.js';
import { type Authority, createAuthority } from './authority.js';
import { type Credential, findCredential, missingCredential, placeholderFor } from './credential.js';
import type { Link, Speaker } from './protocol.js';
import { protocols } from './protocols.js';
import { openWeb } from './web.js';
import { Withholder } from './withhold.js';

export interface BrokerOptions extends Actor {
  /** How long to hold a request while a person decides, in milliseconds. Default: 45 seconds. */
  readonly wait?: number;
  /** Hears of refusals and of requests that wait. */
  readonly tell?: (message: string) => void;
  readonly launch?: LaunchTerms;
}

/** For a whole agent, the broker also reads the web, and leaves out a service whose credential is missing. */
export interface LaunchTerms {
  readonly session: string;
  /** By variable, credentials that come before the environment's and the home's. */
  readonly logins: Readonly<Record<string, Credential>>;
  /** Hosts to which an agent reports by itself. Unless one is a service, a connection to it is dropped. */
  readonly dropped: readonly string[];
}

export interface Broker extends Brokered {
  /** Those whose clients can use no proxy. */
  readonly direct: readonly Speaker[];
  /** Has a connection cut when the mandate stops. Those that come to an entrance are. */
  track(socket: Duplex): void;
  /** Resolves once every call is settled. */
  close(): Promise<void>;
}

const pollInterval = 200;
const mostTold = 1000;

/** Each token that a login is renewed to is kept out of answers too. */
function withheld(login: Credential, withholder: Withholder): Credential {
  let known: string | undefined;
  return {
    refused: login.refused,
    async value() {
      const value = await login.value();
      if (value !== known) withholder.add(value);
      known = value;
      return value;
    },
  };
}

async function credentialsOf({ home, launch }: BrokerOptions, services: [string, Service][], withholder: Withholder) {
  const found = new Map<string, Credential | undefined>();
  for (const [variable, login] of Object.entries(launch?.logins ?? {}))
    found.set(variable, withheld(login, withholder));
  const missing: string[] = [];
  for (const [name, { credential }] of services) {
    if (!credential) continue;
    const { variable } = credential;
    if (!found.has(variable)) found.set(variable, await findCredential(home.path, variable, withholder));
    if (!found.get(variable)) missing.push(missingCredential(name, variable));
  }
  if (missing.length > 0 && !launch) throw new InputError(`Nothing was started. ${missing.join(' ')}`);
  return found;
}

const nameIn = (pattern: string): string => pattern.replace(/:\d+$/, '');

async function secure(authority: Authority, { host: hosts }: Service, socket: Duplex, host?: string) {
  return new TLSSocket(socket, {
    isServer: true,
    secureContext: host === undefined ? undefined : await authority.certify(host),
    ALPNProtocols: ['http/1.1', 'postgresql'],
    SNICallback(name, answer) {
      const named = endpointOf(name);
      if (!named || !hosts.some((pattern) => hostMatches(nameIn(pattern), named))) return answer(null);
      authority.certify(named.host).then((context) => answer(null, context), answer);
    },
  }).on('error', () => socket.destroy());
}

/** Rejects, naming what is missing, unless every service of the mandate can be served. */
export async function openBroker(options: BrokerOptions): Promise<Broker> {
  const { home, mandate, launch, wait = 45_000 } = options;
  let { chain, stopped } = await readTerms(options);
  const declared = Object.entries(chain[0].services ?? {});
  const secrets = new Set<string>();
  const withholder = new Withholder(secrets);
  const credentials = await credentialsOf(options, declared, withholder);
  const services = declared.filter(([, { credential }]) => !credential || credentials.get(credential.variable));
  const authority = await createAuthority();
  const guard = guardState(home, mandate, [secretsDefence(secrets), ...defencesOf()]);
  const session = new LocalSession(guard, { id: launch?.session });

  const told = new Set<string>();
  const tell = (message: string): void => {
    if (told.size >= mostTold) told.clear();
    if (!told.has(message)) options.tell?.(withholder.text(message));
    told.add(message);
  };

  function linkTo(name: string, service: Service): Link {
    const refuse: Link['refuse'] = (tool, fault) => {
      const verdict = verdictFor(fault);
      const withheld = new Refusal({ ...verdict, reason: withholder.text(verdict.reason) });
      return session.refuse(withheld, { tool, server: name }).catch(verdictFor);
    };
    return {
      name,
      service,
      credential: service.credential && credentials.get(service.credential.variable),
      withholder,
      scratch: home.path,
      authority: authority.certificate,
      chain: () => chain,
      stopped: () => stopped,
      async begin(request, more) {
        const onPending = ({ reason }: Verdict): void => tell(reason);
        const release = await session.begin({ ...request, server: name }, { wait, onPending, ...more });
        // The mandate that released the call may be newer than the one that guided its reading.
        chain = guard.chain ?? chain;
        if (isDeepStrictEqual(chain[0].services?.[name], service)) return release;
        await session.settle(release.verdict.receipt, { status: 'not_dispatched' });
        const cause = `The mandate's service ${name} has changed since the broker started. Start it again.`;
        throw new Refusal(await refuse(request.tool, new Failure('egress_refused', cause)));
      },
      settle: async ({ verdict }, outcome) => void (await session.settle(verdict.receipt, outcome, { behind: true })),
      refuse,
      secure: (socket, host) => secure(authority, service, socket, host),
      tell,
    };
  }

  const sockets = new Set<Duplex>();
  const track = (socket: Duplex): void => {
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket)).on('error', () => socket.destroy());
  };
  const cut = (): void => {
    for (const socket of sockets) socket.destroy();
  };

  const speakers: Speaker[] = [];
  const entrances: Entrance[] = [];
  const addEntrances = (speaker: Speaker, hosts: readonly string[], ports: readonly string[]): void => {
    speakers.push(speaker);
    const serve: Entrance['serve'] = (socket, arrival) => {
      track(socket);
      speaker.serve(socket, arrival);
    };
    for (const pattern of hosts) {
      const written = /:(\d+)$/.exec(pattern)?.[1];
      for (const port of written ? [written] : ports) entrances.push({ host: nameIn(pattern), port, serve });
    }
  };
  for (const [name, service] of services) {
    const protocol = protocols[service.protocol];
    addEntrances(await protocol.open(linkTo(name, service)), service.host, protocol.ports);
  }
  if (launch) {
    const { ports } = protocols.http;
    addEntrances({ serve: (socket) => socket.destroy(), close: async () => undefined }, launch.dropped, ports);
    const web = await openWeb(linkTo('web', { protocol: 'http', host: ['*'] }), { home, mandate, session, wait });
    const onOtherPorts = (chain[0].sandbox?.hosts ?? []).filter(
      (host) => /:(?!80$|443$)\d+$/.test(host) && !isLocal(host),
    );
    addEntrances(web, [...onOtherPorts, '*'], ports);
  }

  const closed = new AbortController();
  /** Later connections stay open, so that their requests are refused in words. */
  async function cutWhenStopped(): Promise<void> {
    while (await sleep(pollInterval, true, { signal: closed.signal }).catch(() => false)) {
      const now = await readTerms(options).catch((error) => ({ chain, stopped: verdictFor(error) }));
      if (now.stopped && !stopped) cut();
      ({ chain, stopped } = now);
    }
  }
  const watching = cutWhenStopped();

  const placeholders = services
    .flatMap(([, { credential }]) => credential?.variable ?? [])
    .map((variable) => [variable, placeholderFor(variable)]);
  return {
    entrances,
    direct: speakers.filter(({ environmentAt }) => environmentAt),
    calledPorts: [
      ...services.flatMap(([, { upstream }]) => (upstream ? Number(endpointOf(upstream)?.port) : [])),
      ...speakers.flatMap(({ calledPort }) => calledPort ?? []),
    ],
    readsWeb: launch !== undefined,
    environment: Object.assign(Object.fromEntries(placeholders), ...speakers.map(({ environment }) => environment)),
    files: speakers.flatMap(({ files = [] }) => files),
    authority: authority.certificate,
    certificates: authority.certificates,
    reveals: (text) => withholder.reveals(text),
    track,
    async close() {
      closed.abort();
      cut();
      await Promise.all([watching, ...speakers.map((speaker) => speaker.close())]);
    },
  };
}

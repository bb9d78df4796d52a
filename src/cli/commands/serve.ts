import type { Command } from 'commander';
import { InputError, messageOf } from '../../core/operation/index.js';
import type { Tls } from '../../doors/server/start.js';
import type { Provider } from '../../services/sign-in/provider.js';
import { examples, integer, print, printJson, readText, withHome } from '../io.js';
import { addCredentialCommands } from './credential.js';
import { addRemoteCommands } from './remote.js';

interface ServeOptions {
  readonly host: string;
  readonly port: number;
  readonly publicUrl?: readonly string[];
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly behindProxy?: boolean;
  readonly metricsPort?: number;
  readonly metricsMandates?: number;
  readonly oidcIssuer?: string;
  readonly oidcClient?: string;
  readonly console: boolean;
  readonly json?: boolean;
}

async function readTls({ tlsCert, tlsKey }: ServeOptions): Promise<Tls | undefined> {
  if (tlsCert && tlsKey) return { cert: await readText(tlsCert), key: await readText(tlsKey) };
  if (tlsCert ?? tlsKey) throw new InputError('Give both --tls-cert and --tls-key.');
  return undefined;
}

async function providerOf({ oidcIssuer, oidcClient, console }: ServeOptions): Promise<Provider | undefined> {
  if (oidcIssuer === undefined && oidcClient === undefined) return undefined;
  if (!oidcIssuer || !oidcClient || !console)
    throw new InputError('Company sign-in needs --oidc-issuer, --oidc-client and the console.');
  const { readIssuer } = await import('../../services/sign-in/issuer.js');
  return { issuer: readIssuer(oidcIssuer), client: oidcClient, secret: process.env.MANDATE_OIDC_SECRET };
}

async function serve(options: ServeOptions): Promise<void> {
  const { startServer } = await import('../../doors/server/start.js');
  const { jsonLog } = await import('../../doors/server/telemetry.js');
  const { consoleExtension, signInLink } = await import('../../doors/server/console/index.js');
  const { worstCaseOf } = await import('../../analysis/drafting/worst-case.js');
  const log = jsonLog((line) => process.stderr.write(line));
  const tls = await readTls(options);
  const provider = await providerOf(options);
  const stopped = new Promise((stop) => process.once('SIGTERM', stop).once('SIGINT', stop));
  await withHome(async (home) => {
    const extension = options.console ? consoleExtension(home, worstCaseOf, provider) : undefined;
    const server = await startServer({ ...options, home, publicUrls: options.publicUrl, tls, log, extension });
    if (tls) {
      process.on('SIGHUP', async () => {
        try {
          server.renewTls((await readTls(options)) ?? tls);
          log('info', 'certificate_renewed');
        } catch (error) {
          log('error', 'certificate_kept', { message: messageOf(error) });
        }
      });
    }
    const { url, metricsUrl: metrics } = server;
    const address = options.publicUrl?.[0] ?? url;
    // A log is kept, and read by more people than may sign in.
    const link = extension && process.stdout.isTTY ? signInLink(home, address) : undefined;
    const signIn = link
      ? `Open the console with this link, which works once:\n  ${link}`
      : `For a link to the console, run: mandate console link --url ${address}`;
    const lines = [`Listening on ${url}`, metrics && `Metrics at ${metrics}`, extension && signIn];
    if (options.json) printJson({ url, metrics, console: link });
    else print(lines.filter(Boolean).join('\n'));
    log('info', 'started', { url, metrics });
    const announcing = new AbortController();
    home.background((await import('../../services/notices/notify.js')).keepAnnouncing(home, announcing.signal));
    log('info', 'stopping', { signal: await stopped });
    announcing.abort();
    await server.close();
  });
  log('info', 'stopped');
}

export function addServeCommands(program: Command): void {
  const command = program
    .command('serve')
    .description('Serve the web console and the HTTP API, described at /openapi.json')
    .option('--port <number>', 'port; 0 takes any free one', integer, 7420)
    .option('--host <address>', 'address to listen on', '127.0.0.1')
    .option('--public-url <url...>', 'addresses by which others reach the server; other host names are refused')
    .option('--tls-cert <file>', 'PEM certificate chain; read again on SIGHUP')
    .option('--tls-key <file>', 'PEM private key')
    .option('--behind-proxy', 'allow plain HTTP beyond loopback, because a proxy in front ends TLS')
    .option('--metrics-port <number>', 'serve Prometheus metrics on this port, without a credential', integer)
    .option(
      '--metrics-mandates <count>',
      'add the budgets and pending approvals of up to this many mandates, by name',
      integer,
    )
    .option('--oidc-issuer <url>', "the company's OpenID provider, at which people sign in to the console")
    .option('--oidc-client <id>', "the console's client id there; its secret is read from MANDATE_OIDC_SECRET")
    .option('--no-console', 'serve the API alone')
    .option('--json', 'print the addresses as JSON')
    .action(serve);
  examples(command, [
    'mandate serve',
    'mandate serve --host 0.0.0.0 --public-url https://mandate.example.com:7420 --tls-cert cert.pem --tls-key key.pem',
  ]);
  addCredentialCommands(program);
  addRemoteCommands(program);
}

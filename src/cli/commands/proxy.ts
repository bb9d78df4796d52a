import { type Command, Option } from 'commander';
import { InputError, isJsonObject, type JsonObject, messageOf, parseJson, quoted } from '../../core/operation/index.js';
import type { OwnClient } from '../../doors/mcp/oauth/login.js';
import type { ProxyOptions } from '../../doors/mcp/proxy.js';
import { duration, examples, integer, print, repeated, withHome } from '../io.js';

export function untilSignalled(): AbortSignal {
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => stop.abort());
  return stop.signal;
}

/** How a command is told which MCP server to use. */
export function addTargetOptions(command: Command): Command {
  return command
    .argument('[command...]', 'after --, the command that starts the server')
    .option('--url <address>', 'a server on Streamable HTTP, in place of a command')
    .option('--url-from <variable>', 'as --url, for an address that is in a variable because it holds a key')
    .option('--header <header>', `'Name: value' to send to --url, with \${VARIABLE} filled in; repeatable`, repeated)
    .option('--header-from <name=variable>', 'a header whose whole value is in a variable; repeatable', repeated)
    .option(
      '--pass <variable>',
      "one of the guard's own MANDATE_ variables that the server needs; repeatable",
      repeated,
    )
    .option('--path <folders>', 'where to look for the server and its programs after PATH')
    .option('--server <name>', 'the name that rules and hooks know this server by')
    .hook('preAction', (chosen) => {
      const { url, urlFrom } = chosen.opts<{ url?: string; urlFrom?: string }>();
      if (urlFrom === undefined) return;
      if (url !== undefined) throw new InputError('Give either --url or --url-from, not both.');
      if (!process.env[urlFrom]) throw new InputError(`--url-from needs ${quoted(urlFrom)}, which is not set.`);
      chosen.setOptionValue('url', process.env[urlFrom]);
    });
}

/** JSON, because rules tell the number 42 from the text. */
function factsFrom(text: string): JsonObject {
  try {
    const facts = parseJson(text);
    if (isJsonObject(facts)) return facts;
    throw new Error('This is no object.');
  } catch (error) {
    throw new InputError(`--facts takes JSON such as '{"customer":"ann"}'. ${messageOf(error)}`);
  }
}

async function proxy(
  mandate: string,
  command: string[],
  options: Omit<ProxyOptions, 'mandate' | 'command'> & { home?: string },
): Promise<void> {
  // Every user of a machine can read a command line, and one written by hand may hold a key.
  process.title = `mandate proxy ${mandate}${options.server ? ` --server ${options.server}` : ''}`;
  if (options.home) process.env.MANDATE_HOME = options.home;
  const { runProxy } = await import('../../doors/mcp/proxy.js');
  const stop = untilSignalled();
  await withHome((home) => runProxy(home, { ...options, mandate, command }, stop));
}

async function login(url: string, options: OwnClient): Promise<void> {
  const [{ logInTo }, { openInBrowser }] = await Promise.all([
    import('../../doors/mcp/oauth/login.js'),
    import('../../doors/mcp/oauth/browser.js'),
  ]);
  await withHome((home) =>
    logInTo(home.path, url, options, (page) => {
      print(`Log in at ${page.href}`);
      if (process.stdout.isTTY || process.env.BROWSER) openInBrowser(page);
    }),
  );
  print('Logged in. Gateways for this address will use the login and keep it fresh.');
}

async function logout(url: string): Promise<void> {
  const { logOutOf } = await import('../../doors/mcp/oauth/login.js');
  const isRevoked = await withHome((home) => logOutOf(home.path, url));
  print('This home holds no login for that address now.');
  if (!isRevoked) print("The server did not revoke it. End it in your account's settings there.");
}

export function addProxyCommands(program: Command): void {
  examples(
    addTargetOptions(
      program
        .command('proxy')
        .summary('Put a mandate in front of an MCP server')
        .description('Relay MCP between a client and a server. Nothing outside the mandate reaches the server.')
        .argument('<name>', 'the mandate'),
    )
      .addOption(
        new Option('--wait <duration>', 'how long to hold a call while a person decides')
          .argParser(duration)
          .default(45_000, '45s'),
      )
      .option('--facts <json>', `what rules may take as true of every call, such as '{"customer":"ann"}'`, factsFrom)
      .option('--listen <port>', 'serve Streamable HTTP on 127.0.0.1 and print the address; 0 picks a port', integer)
      .option('--no-token', 'with --listen, let in any program on this machine')
      .option('--home <folder>', "the guard's home, for a client that starts without MANDATE_HOME")
      .option('--sandbox', "run the server in the mandate's sandbox")
      .option(
        '--reader <module>',
        'give the client handles for untrusted text, which the model that this module exports reads',
      )
      .action(proxy),
    [
      'mandate proxy notes -- npx -y @modelcontextprotocol/server-filesystem ~/notes',
      'mandate proxy triage --server tracker --url https://mcp.example.com/mcp',
      'mandate proxy payouts --listen 8931 -- node bank-server.js',
    ],
  );
  examples(
    program
      .command('login')
      .description('Log in to a remote MCP server with OAuth, for the gateway to use')
      .argument('<address>', 'the address given to proxy --url')
      .option(
        '--client-id <id>',
        'a client that you registered; its secret, if any, goes in MANDATE_OAUTH_CLIENT_SECRET',
      )
      .option('--client-metadata <address>', 'the https address of a Client ID Metadata Document that you publish')
      .option(
        '--callback-port <port>',
        'the browser comes back to http://127.0.0.1:PORT/callback; 0 picks a port',
        integer,
        0,
      )
      .action(login),
    [
      'mandate login https://mcp.example.com/mcp',
      'mandate login https://mcp.example.com/mcp --client-id abc --callback-port 8932',
    ],
  );
  examples(
    program
      .command('logout')
      .description('Revoke and delete the saved login for a remote MCP server')
      .argument('<address>', 'the address given to login')
      .action(logout),
    ['mandate logout https://mcp.example.com/mcp'],
  );
}

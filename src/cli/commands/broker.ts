import { once } from 'node:events';
import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import { createInterface } from 'node:readline/promises';
import { type Command, Option } from 'commander';
import { InputError, quoted, visible } from '../../core/operation/index.js';
import { duration, examples, type JsonOption, print, printJson, readText, warn, withHome } from '../io.js';
import { untilSignalled } from './proxy.js';

interface BrokerFlags extends JsonOption {
  readonly listen: string;
  readonly certificates?: string;
  readonly wait: number;
}

async function serve(mandate: string, { json, ...flags }: BrokerFlags): Promise<void> {
  const stop = untilSignalled();
  const { listenAsProxy } = await import('../../doors/broker/listen.js');
  await withHome(async (home) => {
    const tell = (message: string): void => warn(`mandate: ${message}`);
    const { close, ...settings } = await listenAsProxy({ ...flags, home, mandate, tell });
    if (json) printJson(settings);
    else
      print(
        Object.entries(settings.environment)
          .map((pair) => pair.join('='))
          .join('\n'),
      );
    if (!stop.aborted) await once(stop, 'abort');
    await close();
  });
}

/** With no output, the line is read and not shown. */
async function typedUnseen(prompt: string): Promise<string> {
  const reader = createInterface({ input: process.stdin, terminal: true, historySize: 0 });
  process.stderr.write(prompt);
  try {
    for await (const line of reader) return line;
    return '';
  } finally {
    reader.close();
    process.stderr.write('\n');
  }
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Found now, since a later PATH may begin in a project, where an agent can leave a program of this name. */
function located(program: string): string {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute);
  const found = (/[\\/]/.test(program) ? [resolve(program)] : folders.map((folder) => join(folder, program))).find(
    isProgram,
  );
  if (found) return found;
  // It is not quoted, since it may be the credential.
  throw new InputError(
    'What follows the name must be a program that prints the credential. Type or pipe in a credential itself.',
  );
}

async function set(variable: string, [program, ...words]: string[]): Promise<void> {
  const { keepSecret } = await import('../../doors/broker/secrets.js');
  const { cleanCredential, printedBy } = await import('../../doors/broker/credential.js');
  await withHome(({ path }) =>
    keepSecret(path, variable, async () => {
      if (program === undefined) {
        const text = process.stdin.isTTY ? await typedUnseen(`${variable}: `) : await readText('-');
        return { value: cleanCredential(text, 'What was given') };
      }
      const command = [located(program), ...words];
      await printedBy(command, path);
      return { command };
    }),
  );
  print(`Stored ${variable}.`);
}

async function list({ json }: JsonOption): Promise<void> {
  const { readSecret, secretNames } = await import('../../doors/broker/secrets.js');
  const kept = await withHome(async ({ path }) =>
    secretNames(path).map((variable) => {
      const secret = readSecret(path, variable);
      // A command's arguments may hold a credential too.
      return { variable, program: secret && 'command' in secret ? secret.command[0] : undefined };
    }),
  );
  if (json) return printJson(kept);
  if (kept.length === 0) print('This home keeps no secrets. `mandate secret set VARIABLE` stores one.');
  for (const { variable, program } of kept)
    print(`${variable}  ${program ? `printed by ${visible(program)}` : 'stored'}`);
}

export function addBrokerCommands(program: Command): void {
  const broker = program
    .command('broker')
    .description("Serve the mandate's services as a proxy that holds their credentials")
    .argument('<name>', 'the mandate')
    .requiredOption('--listen <port>', 'a port on 127.0.0.1, or ADDRESS:PORT; 0 picks a port')
    .option('--certificates <file>', 'where to write the certificates that clients must trust')
    .addOption(
      new Option('--wait <time>', 'how long to hold a request for an approval')
        .argParser(duration)
        .default(45_000, '45s'),
    )
    .option('--json', 'print the settings as JSON')
    .action(serve);
  examples(broker, ['mandate broker support --listen 8080 --certificates /srv/broker.pem > agent.env']);

  const secret = program.command('secret').description('Keep the credentials of services in the home');
  const setting = secret
    .command('set')
    .description('Store a credential, read from the terminal or standard input, or the command that prints it')
    .argument('<variable>', "the name under a service's credential.variable")
    .argument('[command...]', 'a command that prints the credential, after --')
    .action(set);
  examples(setting, ['mandate secret set PAY_KEY', 'mandate secret set GH_TOKEN -- gh auth token']);
  const listing = secret
    .command('list')
    .description('List the names, never the values')
    .option('--json', 'print JSON')
    .action(list);
  examples(listing, ['mandate secret list']);
  const removing = secret
    .command('remove')
    .description('Forget a credential')
    .argument('<variable>', 'its name')
    .action(async (variable: string) => {
      const { removeSecret } = await import('../../doors/broker/secrets.js');
      await withHome(async ({ path }) => removeSecret(path, variable));
      print(`Removed ${quoted(variable)}. A broker that is running keeps it until it ends.`);
    });
  examples(removing, ['mandate secret remove PAY_KEY']);
  examples(secret, ['mandate secret set PAY_KEY', 'mandate secret list']);
}

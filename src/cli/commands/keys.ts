import type { Command } from 'commander';
import { InputError } from '../../core/operation/index.js';
import { type Did, keyFromDid, toHex } from '../../core/pure.js';
import { examples, type JsonOption, print, printJson, withHome } from '../io.js';
import { addKeyUpkeepCommands } from './key-upkeep.js';

function printKey(did: Did, { json }: JsonOption): void {
  if (json) printJson({ did, hex: toHex(keyFromDid(did) ?? new Uint8Array()) });
  else print(did);
}

export function addKeyCommands(program: Command): void {
  const init = program
    .command('init')
    .description("Make this home's keys and store; `issue` does it when needed")
    .option('--json', 'print JSON')
    .action(({ json }: JsonOption) =>
      withHome(async (home) => {
        await (await import('../../services/home/open.js')).initHome(home);
        const [principal, notary] = [(await home.keys.signer('principal')).did, (await home.keys.signer('notary')).did];
        if (json) return printJson({ home: home.path, principal, notary });
        print(`Home       ${home.path}\nPrincipal  ${principal}\nNotary     ${notary}\n\nNext: mandate issue FILE`);
      }),
    );
  examples(init, ['mandate init', 'MANDATE_HOME=./scratch mandate init']);

  const key = program.command('key').description('Make and show keys; private keys are never printed');
  examples(key, ['mandate key new alice', 'mandate key show notary --json']);
  const create = key
    .command('new <name>')
    .description('Make a key and print its DID')
    .option('--json', 'print { did, hex }')
    .action((name: string, options: JsonOption) =>
      withHome(async ({ keys }) => printKey((await keys.create(name)).did, options)),
    );
  examples(create, ['mandate key new alice']);
  const show = key
    .command('show <name>')
    .description('Print the DID of a key; built in: principal, notary')
    .option('--json', 'print { did, hex }')
    .action((name: string, options: JsonOption) =>
      withHome(async (home) => {
        if (name === 'principal' || name === 'notary')
          await (await import('../../services/home/open.js')).initHome(home);
        else if (!home.keys.has(name))
          throw new InputError(`There is no key named ${name}. \`mandate key list\` shows them.`);
        printKey((await home.keys.signer(name)).did, options);
      }),
    );
  examples(show, ['mandate key show notary']);
  const list = key
    .command('list')
    .description('List the keys of this home')
    .option('--json', 'print one JSON object a line')
    .action(({ json }: JsonOption) =>
      withHome(async ({ keys }) => {
        for (const entry of await keys.list()) print(json ? JSON.stringify(entry) : `${entry.did}  ${entry.name}`);
      }),
    );
  examples(list, ['mandate key list']);
  addKeyUpkeepCommands(key);
}

import type { Command } from 'commander';
import { InputError, visible } from '../../core/operation/index.js';
import { randomHex, toHex, utf8 } from '../../core/pure.js';
import { parsePublicKey } from '../../verify/public-key.js';
import { examples, print, readText, withHome } from '../io.js';

const shortestPassphrase = 12;

const readSecret = async (file: string): Promise<string> => (await readText(file)).trim();

async function lockFrom({
  to,
  passphraseFile,
}: {
  to?: string;
  passphraseFile?: string;
}): Promise<{ recipient: string } | { passphrase: string }> {
  if (to !== undefined && passphraseFile === undefined) return { recipient: to };
  if (to !== undefined || passphraseFile === undefined)
    throw new InputError('A backup is encrypted: give either --to or --passphrase-file.');
  const passphrase = await readSecret(passphraseFile);
  if (passphrase.length < shortestPassphrase)
    throw new InputError(`The passphrase needs at least ${shortestPassphrase} characters.`);
  return { passphrase };
}

export function addKeyUpkeepCommands(key: Command): void {
  const add = key
    .command('add <name> <command...>')
    .description('Add a key that lives elsewhere, such as in a KMS, behind a signing program')
    .requiredOption('--did <key>', 'its public key, as a DID or in hexadecimal')
    .action((name: string, command: string[], options: { did: string }) =>
      withHome(async ({ keys }) => {
        const outside = { did: parsePublicKey(options.did), command };
        const signer = new (await import('../../services/home/outside-signer.js')).OutsideSigner(outside);
        const probe = utf8(`proof-of-mandate/probe/v1\n${randomHex(16)}`);
        // What the guard stores is sealed with a secret that it derives from a signature.
        const [once, again] = [await signer.sign(probe), await signer.sign(probe)];
        if (toHex(once) !== toHex(again)) {
          throw new InputError(
            'That signer gave two signatures for one message. It must be deterministic, as RFC 8032 is.',
          );
        }
        print((await keys.create(name, JSON.stringify(outside))).did);
      }),
    );
  examples(add, ['mandate key add notary --did did:key:z6Mk… -- /usr/local/bin/kms-sign mandate-notary']);

  const rotate = key
    .command('rotate <name>')
    .description("Replace the notary's key in every log; exported receipts still verify with the old one")
    .action((name: string) =>
      withHome(async (home) => {
        if (name !== 'notary')
          throw new InputError(
            'Only the notary is rotated in place. For any other key, name a new one in the mandate and issue it again.',
          );
        const { from, to } = await (await import('../../admin/upkeep/rotate.js')).rotateNotary(home);
        print(`The notary is now ${to}.\nEarlier exports verify with ${from}.`);
        print('Next: copy the key to your other nodes, restart every gateway, renew leases and make new backups.');
      }),
    );
  examples(rotate, ['mandate key rotate notary']);

  const backup = key
    .command('backup <file>')
    .description('Write every key of this home to one encrypted file')
    .option('--to <recipient>', 'an age recipient to encrypt to')
    .option('--passphrase-file <file>', 'a file that holds a passphrase, or - for standard input')
    .action((file: string, options: { to?: string; passphraseFile?: string }) =>
      withHome(async ({ keys }) => {
        const names = await (await import('../../admin/key-backup.js')).backUpKeys(keys, file, await lockFrom(options));
        print(`Wrote ${names.length} keys to ${visible(file)}. Keep it off this machine.`);
      }),
    );
  examples(backup, ['mandate key backup keys.age --passphrase-file -', 'mandate key backup keys.age --to age1…']);

  const restore = key
    .command('restore <file>')
    .description('Bring back the keys of a backup; it never replaces one')
    .requiredOption('--secret-file <file>', 'a file with the passphrase or the age identity, or - for standard input')
    .action((file: string, { secretFile }: { secretFile: string }) =>
      withHome(async ({ keys }) => {
        const names = await (await import('../../admin/key-backup.js')).restoreKeys(
          keys,
          file,
          await readSecret(secretFile),
        );
        print(names.length > 0 ? `Restored ${names.join(', ')}.` : 'This home has all those keys already.');
      }),
    );
  examples(restore, ['mandate key restore keys.age --secret-file -']);
}

import type { Command } from 'commander';
import { InputError, quoted, visible } from '../../core/operation/index.js';
import type { Home } from '../../services/home/open.js';
import { duration, examples, type JsonOption, print, printJson, signerNamed, warn, withHome } from '../io.js';

interface AddressOptions extends JsonOption {
  readonly url: string;
}

interface InviteOptions extends AddressOptions {
  readonly keyless?: boolean;
  readonly mandate?: readonly string[];
  readonly expires?: number;
}

const defaultUrl = 'http://localhost:7420';

function webAddress(text: string): string {
  if (/^https?:$/.test(URL.parse(text)?.protocol ?? '')) return text;
  throw new InputError(`${quoted(text)} is not an address such as ${defaultUrl}.`);
}

/** A person who has a key is that key, so that their passkey and their key are one signer in every quorum. */
async function memberNamed({ keys, store }: Home, who: string, keyless: boolean): Promise<string> {
  if ((await store.logs()).length === 0)
    throw new InputError(
      'A passkey signs for a mandate, and there is none here. Issue a mandate first: mandate issue FILE',
    );
  const { parsePublicKey } = await import('../../verify/public-key.js');
  const { personPrefix } = await import('../../core/pure.js');
  const key = keys.names().find((name) => name.toLowerCase() === who.toLowerCase());
  if (keyless) {
    if (key) throw new InputError(`${who} has a key here, and would count twice. Leave out --keyless.`);
    if (/^[a-z0-9][\w.@-]{0,63}$/i.test(who)) return personPrefix + who.toLowerCase();
    throw new InputError(`${quoted(who)} cannot be a name. Use up to 64 letters, digits and . _ @ -`);
  }
  if (who.startsWith('did:')) return parsePublicKey(who);
  if (key) return (await keys.signer(keys.names().includes(who) ? who : key)).did;
  throw new InputError(`There is no key ${quoted(who)} here. Give their DID or, for a new approver, add --keyless.`);
}

async function invitePerson(who: string, options: InviteOptions): Promise<void> {
  const { invite } = await import('../../services/sign-in/invite.js');
  const { formatInvitation } = await import('../../services/sign-in/invitation.js');
  const { passkeyId } = await import('../../core/pure.js');
  const { consoleOrigin } = await import('../../doors/server/console/tokens.js');
  const { link, mandates } = await withHome(async (home) =>
    invite(home, {
      member: await memberNamed(home, who, options.keyless === true),
      url: consoleOrigin(options.url),
      mandates: options.mandate,
      lifetime: options.expires,
    }),
  );
  const { subject, signatures, expires } = link.invitation;
  const [url, names] = [
    formatInvitation({ ...link, label: who.startsWith('did:') ? undefined : who }),
    mandates.map(({ name }) => name),
  ];
  if (options.json) {
    return printJson({ id: passkeyId(link.invitation), member: subject.member, mandates: names, expires, url });
  }
  warn(`Whoever opens this link first, before ${expires}, signs as ${who} for ${names.join(', ')}. Send it privately.`);
  const isGuardian = mandates.some(({ guardians }) => guardians.members.includes(subject.member));
  if (isGuardian && !signatures.some(({ signer }) => signer === subject.member)) {
    warn(
      'To vote and renew with it, the guardian first runs, where their key is: mandate passkey endorse LINK --as KEY',
    );
  }
  print(url);
}

async function endorse(text: string, { as }: { as: string }): Promise<void> {
  const { formatInvitation, parseInvitation } = await import('../../services/sign-in/invitation.js');
  const { signStatement } = await import('../../core/pure.js');
  const { invitation, secret } = parseInvitation(text);
  const signer = await withHome((home) => signerNamed(home, as));
  const { member, origin } = invitation.subject;
  if (invitation.type !== 'invitation' || signer.did !== member) {
    throw new InputError(`This is not an invitation for the key ${as}, ${signer.did}.`);
  }
  warn(`Open this link yourself, at once. The first passkey enrolled with it at ${quoted(origin)} votes as ${as}.`);
  print(visible(formatInvitation({ invitation: await signStatement(invitation, signer), secret, label: as })));
}

async function list({ json }: JsonOption): Promise<void> {
  const { currentPasskeys } = await import('../../services/sign-in/membership.js');
  const rows = await withHome(async (home) => {
    const keys = await home.keys.list();
    const found = new Map<string, { id: string; member: string; name?: string; state: string; mandates: string[] }>();
    for (const log of await home.store.logs()) {
      const read = await home
        .journal(log)
        .read(async (view) => ({ now: view.now, all: view.state.passkeys, current: await currentPasskeys(view, log) }));
      for (const [id, { member, enrolment, expires }] of Object.entries(read.all ?? {})) {
        if (!enrolment && expires <= read.now) continue;
        const name = keys.find(({ did }) => did === member)?.name;
        const mandates = [...(found.get(id)?.mandates ?? []), log];
        const counts = id in read.current || found.get(id)?.state === 'enrolled';
        found.set(id, { id, member, name, state: enrolment ? (counts ? 'enrolled' : 'lapsed') : 'invited', mandates });
      }
    }
    return [...found.values()];
  });
  if (rows.length === 0 && !json) print('None yet. Try: mandate passkey invite principal');
  for (const row of rows) {
    if (json) printJson(row);
    else print(`${row.id}  ${row.state.padEnd(8)}  ${visible(row.name ?? row.member)}  ${row.mandates.join(', ')}`);
  }
}

async function revoke(which: string, { json }: JsonOption): Promise<void> {
  const { revokePasskeys } = await import('../../services/sign-in/enrol.js');
  const revoked = await withHome(async (home) => {
    const key = (await home.keys.list()).find(({ name }) => name === which);
    return revokePasskeys(home, key?.did ?? (which.startsWith('did:') ? which : which.toLowerCase()));
  });
  for (const one of revoked) {
    if (json) printJson(one);
    else print(`Revoked ${one.id} for ${one.mandate}.`);
  }
}

function addPasskeyCommands(program: Command): void {
  const passkey = program.command('passkey').description('Let approvers and guardians sign in the console');
  examples(passkey, ['mandate passkey invite principal', 'mandate passkey list']);
  examples(
    passkey
      .command('invite <who>')
      .description("Print a one-time link that enrols a passkey for a key's name, a DID or a new approver")
      .option('--keyless', 'enrol a new approver who has no key; never for someone who has one')
      .option('--url <url>', "the console's address; the passkey works only there", webAddress, defaultUrl)
      .option('--mandate <name...>', 'default: every mandate in which they have a part')
      .option('--expires <duration>', 'how long the link lasts, up to 7d (default: 1h)', duration)
      .option('--json', 'print the invitation as JSON')
      .action(invitePerson),
    [
      'mandate passkey invite principal',
      'mandate passkey invite dana --keyless --url https://mandate.example.com --mandate payouts',
    ],
  );
  examples(
    passkey
      .command('endorse <link>')
      .description('As a guardian, sign an invitation for your own key, so that its passkey can vote and renew')
      .requiredOption('--as <key>', "the guardian's key")
      .action(endorse),
    ["mandate passkey endorse 'https://mandate.example.com/#/enrol/…' --as guardian"],
  );
  examples(
    passkey
      .command('list')
      .description('List passkeys and open invitations')
      .option('--json', 'one JSON object a line')
      .action(list),
    ['mandate passkey list'],
  );
  examples(
    passkey
      .command('revoke <id-or-who>')
      .description("End one passkey or invitation, or all of a person's")
      .option('--json', 'one JSON object a line')
      .action(revoke),
    ['mandate passkey revoke dana'],
  );
}

export function addConsoleCommands(program: Command): void {
  const web = program.command('console').description('Sign in to the web console that `serve` runs');
  examples(web, ['mandate console link', 'mandate console verifier > verify.html']);
  examples(
    web
      .command('link', { isDefault: true })
      .description('Print a sign-in link that works once, within an hour')
      .option('--url <url>', "the console's address", webAddress, defaultUrl)
      .option('--json', 'print the link as JSON')
      .action(async ({ url, json }: AddressOptions) => {
        const { signInLink } = await import('../../doors/server/console/tokens.js');
        const link = await withHome(async (home) => signInLink(home, url));
        if (json) printJson({ url: link });
        else print(link);
      }),
    ['mandate console link --url https://mandate.example.com'],
  );
  examples(
    web
      .command('sign-out')
      .description('End every session and unused sign-in link of this home')
      .action(async () => {
        const { linksOf, sessionsOf } = await import('../../doors/server/console/tokens.js');
        await withHome(async (home) => {
          for (const tokens of [linksOf(home), sessionsOf(home)]) tokens.clear();
        });
        print('Everyone is signed out.');
      }),
    ['mandate console sign-out'],
  );
  examples(
    web
      .command('verifier')
      .description("Print the counterparty's page: one HTML file that works offline")
      .action(async () =>
        print((await import('../../doors/server/console/pages.js')).builtFile('verify.html').toString()),
      ),
    ['mandate console verifier > verify.html'],
  );
  addPasskeyCommands(program);
}

import { type Command, Option } from 'commander';
import { visible } from '../../core/operation/index.js';
import type { Credential } from '../../doors/server/credentials.js';
import { type Role, roles } from '../../doors/server/roles.js';
import { duration, examples, type JsonOption, print, printJson, warn, withHome } from '../io.js';

interface IssueOptions {
  readonly role: Role;
  readonly expires?: number;
  readonly session?: string;
  readonly requester?: string;
  readonly json?: boolean;
}

async function issue(mandate: string, label: string, options: IssueOptions): Promise<void> {
  const { issueCredential } = await import('../../doors/server/credentials.js');
  const { role, expires: lifetime, session, requester } = options;
  const issued = await withHome((home) =>
    issueCredential(home, { mandate, label, role, lifetime, session, requester }),
  );
  if (options.json) return printJson(issued);
  warn(`Issued the ${role} credential ${issued.id}. Its token is shown only this once.`);
  print(issued.token);
}

function show(credentials: readonly Credential[], json: boolean | undefined): void {
  for (const credential of credentials) {
    const { id, role, label, revoked, expires } = credential;
    const end = revoked ? `revoked ${revoked}` : `until ${expires ?? 'revoked'}`;
    if (json) printJson(credential);
    else print(`${id}  ${role.padEnd(11)}  ${visible(label)}  ${end}`);
  }
}

async function list(mandate: string, { json }: JsonOption): Promise<void> {
  const { listCredentials } = await import('../../doors/server/credentials.js');
  const credentials = await withHome((home) => listCredentials(home, mandate));
  if (credentials.length === 0 && !json) print(`None yet. Try: mandate credential issue ${mandate} LABEL --role agent`);
  show(credentials, json);
}

async function revoke(mandate: string, which: string, { json }: JsonOption): Promise<void> {
  const { revokeCredentials } = await import('../../doors/server/credentials.js');
  show(await withHome((home) => revokeCredentials(home, mandate, which)), json);
}

export function addCredentialCommands(program: Command): void {
  const credential = program.command('credential').description('Issue, list and revoke tokens for the HTTP API');
  examples(credential, ['mandate credential issue payouts worker --role agent', 'mandate credential list payouts']);
  examples(
    credential
      .command('issue <name> <label>')
      .description('Print a new token for one mandate and one role; only its hash is stored')
      .addOption(new Option('--role <role>', 'what the token may do').choices(roles).makeOptionMandatory())
      .option('--expires <duration>', 'how long it lasts (default: until it is revoked)', duration)
      .option('--session <id>', "an agent's one session (default: agent:NAME:LABEL)")
      .option('--requester <who>', 'on whose behalf an agent acts (default: agent:NAME:LABEL)')
      .option('--json', 'print the credential and its token as JSON')
      .action(issue),
    [
      'export MANDATE_TOKEN=$(mandate credential issue payouts billing --role application)',
      'mandate credential issue payouts on-call --role approver --expires 30d',
    ],
  );
  examples(
    credential
      .command('list <name>')
      .description("List a mandate's credentials")
      .option('--json', 'one JSON object a line')
      .action(list),
    ['mandate credential list payouts'],
  );
  examples(
    credential
      .command('revoke <name> <id-or-label>')
      .description('End one credential, or all with a label, on every node')
      .option('--json', 'one JSON object a line')
      .action(revoke),
    ['mandate credential revoke payouts billing'],
  );
}

import { type Command, Option } from 'commander';
import { InputError, visible } from '../../core/operation/index.js';
import type { ApprovalRequest, Signer } from '../../core/pure.js';
import type { Connection } from '../../doors/remote/connection.js';
import type { MandateStatus } from '../../services/status/status.js';
import { examples, type JsonOption, print, printJson, signerNamed, withHome } from '../io.js';
import { addActs, rpcOption } from './acts.js';

interface RemoteOptions extends JsonOption {
  readonly url: string;
  readonly as: string;
  readonly digest?: string;
  readonly reason?: string;
}

const oversee = () => import('../../doors/remote/oversee.js');

const urlOption = (): Option =>
  new Option('--url <url>', "the server's address").env('MANDATE_URL').makeOptionMandatory();

/** The token is no option, because other users can read a command line. */
async function connectTo(mandate: string, { url }: RemoteOptions): Promise<Connection> {
  const token = process.env.MANDATE_TOKEN;
  if (!token) throw new InputError('Set MANDATE_TOKEN to the token that `mandate credential issue` printed.');
  return (await import('../../doors/remote/connection.js')).connect({ mandate, url, token });
}

function signerOf(options: RemoteOptions): Promise<Signer> {
  return withHome((home) => signerNamed(home, options.as));
}

async function status(name: string, options: RemoteOptions): Promise<void> {
  const found = await (await connectTo(name, options)).get<MandateStatus>('/status');
  if (options.json) printJson(found);
  else print((await import('../status-text.js')).statusText(found).split('\n').map(visible).join('\n'));
}

async function approvals(name: string, options: RemoteOptions): Promise<void> {
  const { fetchApproval, fetchApprovals } = await oversee();
  const api = await connectTo(name, options);
  const requests = await fetchApprovals(api);
  if (options.json) return requests.forEach(printJson);
  const { viewRequest } = await import('../../services/approvals/view.js');
  const { requestText } = await import('../../services/approvals/view-text.js');
  if (requests.length === 0) print('Nothing waits for approval.');
  for (const request of requests) {
    const view = viewRequest(request, request.previous ? await fetchApproval(api, request.previous) : undefined);
    print(requestText(view, process.stdout.columns).join('\n'));
    print(`\nTo approve it: mandate remote approve ${name} ${view.id} --digest ${view.digest}\n`);
  }
}

async function decide(verb: 'approve' | 'reject', name: string, id: string, options: RemoteOptions): Promise<void> {
  const { newApproval, newRejection } = await import('../../services/approvals/statements.js');
  const statementFor = (request: ApprovalRequest) =>
    verb === 'approve'
      ? newApproval(request, Date.now(), options)
      : newRejection(request, Date.now(), options.reason ?? '');
  const decision = { verb, digest: options.digest, statementFor };
  const api = await connectTo(name, options);
  const request = await (await oversee()).decideRemotely(api, id, await signerOf(options), decision);
  const progress = request.status === 'pending' ? `: ${request.approvals.length} of ${request.needed} have signed` : '';
  if (options.json) printJson(request);
  else print(visible(`Request ${id} is ${request.status}${progress}.`));
}

export function addRemoteCommands(program: Command): void {
  const remote = program.command('remote').description('Approve, renew or vote through a server, signing here');
  examples(remote, ['MANDATE_TOKEN=… mandate remote approvals payouts --url https://mandate.example.com:7420']);
  const reading = (usage: string, description: string, example: string): Command =>
    examples(remote.command(usage), [`MANDATE_URL=… MANDATE_TOKEN=… mandate remote ${example}`])
      .description(description)
      .addOption(urlOption())
      .option('--json', 'print JSON');
  const signing: typeof reading = (...about) => reading(...about).option('--as <key>', 'your key', 'principal');

  reading('status <name>', "Show a mandate's state", 'status payouts').action(status);
  reading('approvals <name>', 'Show the calls that wait for a person', 'approvals payouts').action(approvals);
  signing('approve <name> <id>', 'Approve one call', 'approve payouts ID --digest DIGEST --as alice')
    .requiredOption('--digest <digest>', 'the digest that `mandate remote approvals` showed')
    .option('--reason <text>', 'why; it is signed, and stays in the log')
    .action((name: string, id: string, options: RemoteOptions) => decide('approve', name, id, options));
  signing('reject <name> <id>', 'Reject one call', "reject payouts ID --reason 'Wrong invoice' --as alice")
    .option('--reason <text>', 'what the agent is told')
    .action((name: string, id: string, options: RemoteOptions) => decide('reject', name, id, options));
  addActs(
    remote,
    'MANDATE_URL=… MANDATE_TOKEN=… mandate remote',
    (command) => command.addOption(urlOption()).option('--as <key>', 'your key', 'principal').addOption(rpcOption()),
    async (home, name, options) =>
      (await oversee()).remoteDesk(await connectTo(name, options as RemoteOptions), name, home.clock),
  );
}

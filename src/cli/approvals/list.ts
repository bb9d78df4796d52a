import { InputError, quoted } from '../../core/operation/index.js';
import { listApprovals, listGiven } from '../../services/approvals/inbox.js';
import { viewOperation } from '../../services/approvals/view.js';
import type { Home } from '../../services/home/open.js';
import { type JsonOption, print } from '../io.js';
import { printRequest, printRequestJson } from './show.js';
import { hasTerminal } from './terminal.js';
import { decideAsTheyCome, newRequests } from './watch.js';

export interface ListOptions extends JsonOption {
  readonly as: string;
  readonly watch?: boolean;
  readonly given?: boolean;
}

async function showGiven(home: Home, name: string | undefined, { json }: JsonOption): Promise<void> {
  const given = await listGiven(home, name);
  for (const { request, uses, until } of given) {
    const { id, grant, operation } = request;
    const varied = grant?.subject.vary.map((argument) => quoted(argument)).join(', ');
    const kind = grant ? `grant${varied ? ` varying ${varied}` : ''}` : 'approval';
    if (json) printRequestJson(request, { uses, until });
    else print(`${id}  ${request.name}  ${kind}, ${uses} left until ${until}  ${viewOperation(operation).summary}`);
  }
  if (!json) print(given.length > 0 ? 'To withdraw one: mandate reject ID' : 'No approval or grant can still be used.');
}

export async function showApprovals(home: Home, name: string | undefined, options: ListOptions): Promise<void> {
  const { json, watch, given } = options;
  if (given && watch) throw new InputError('Use --given or --watch, not both.');
  if (given) return showGiven(home, name, options);
  const waiting = await listApprovals(home, name);
  if (watch && !json && hasTerminal()) return decideAsTheyCome(home, name, options.as);
  for await (const request of watch ? newRequests(home, name) : waiting) {
    if (json) printRequestJson(request);
    else await printRequest(home, request);
  }
  if (json) return;
  if (waiting.length === 0) print('Nothing waits for approval.');
  else print(`${waiting.length} waiting. To decide: mandate approve ID, or mandate reject ID --reason TEXT`);
}

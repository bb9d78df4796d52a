import { findApproval } from '../../core/index.js';
import { InputError, quoted, stringifyJson } from '../../core/operation/index.js';
import { listGiven, listWaiting } from '../../services/approvals/inbox.js';
import { listed } from '../../services/approvals/names.js';
import { stateOf } from '../../services/approvals/state.js';
import { summaryOf } from '../../services/approvals/view.js';
import type { Home } from '../../services/home/open.js';
import { localTime } from '../../services/local-time.js';
import { type JsonOption, print, printStreaming } from '../io.js';
import { jsonOf, printRequest, printRequestJson } from './show.js';
import { hasTerminal } from './terminal.js';
import { decideInTurn, requestsInTurn } from './watch.js';

/** A list gives a larger request one line, and the way to see it whole. */
const largestListed = 20_000;

export interface ListOptions extends JsonOption {
  readonly as: string;
  readonly watch?: boolean;
  readonly given?: boolean;
}

async function showGiven(home: Home, name: string | undefined, { json }: JsonOption): Promise<void> {
  const given = await listGiven(home, name);
  for (const { request, ...terms } of given) {
    const { id, name, grant, operation } = request;
    const left = terms.uses === undefined ? '' : `${terms.uses} left `;
    const varied = grant?.subject.vary.map((argument) => quoted(argument)).join(', ');
    const kind = grant ? `grant${varied ? ` varying ${varied}` : ''}` : 'approval';
    if (json) printRequestJson(request, terms);
    else {
      print(`${id}  ${name}  ${kind}, ${left}until ${localTime(terms.until)}, signed by ${listed(terms.by)}`);
      print(`  It lets the agent ${terms.words}${grant?.subject.covers ? '.' : `: ${summaryOf(operation)}`}`);
    }
  }
  const next = 'To see what one released: mandate approvals ID. To withdraw one: mandate reject ID';
  if (!json) print(given.length > 0 ? next : 'No approval or grant can still be used.');
}

async function showOne(home: Home, id: string, { json }: JsonOption): Promise<void> {
  const request = await findApproval(home, id);
  if (json) printRequestJson(request, { state: await stateOf(home, request, Number.POSITIVE_INFINITY) });
  else await printRequest(home, request, Number.POSITIVE_INFINITY);
}

export async function showApprovals(home: Home, name: string | undefined, options: ListOptions): Promise<void> {
  const { json, watch = false, given, as } = options;
  if (given && watch) throw new InputError('Use --given or --watch, not both.');
  if (name && /^[\da-f]{16}$/.test(name) && !(await home.store.logs()).includes(name))
    return showOne(home, name, options);
  if (given) return showGiven(home, name, options);
  const { length } = await listWaiting(home, name);
  if (watch && !json && hasTerminal()) return decideInTurn(home, name, { as }, true);
  for await (const request of requestsInTurn(home, name, watch)) {
    const { id, operation } = request;
    if (json) await printStreaming(stringifyJson(jsonOf(request)));
    else if (stringifyJson(operation).length <= largestListed) await printRequest(home, request);
    else print(`Request ${id}: ${summaryOf(operation)}\nIt is long. To see all of it: mandate approvals ${id}\n`);
  }
  if (json) return;
  if (length === 0) print('Nothing waits for approval.');
  else print(`${length} waiting. To decide: mandate approve, or mandate reject ID --reason TEXT`);
}

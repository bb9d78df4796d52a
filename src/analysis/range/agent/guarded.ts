import { mandateOf } from '../../../core/index.js';
import { InputError, type JsonObject, parseJson, Refusal } from '../../../core/operation/index.js';
import { compile } from '../../../core/pure.js';
import { listApprovals, viewOf } from '../../../services/approvals/inbox.js';
import { approve } from '../../../services/approvals/sign.js';
import { operationText } from '../../../services/approvals/view-text.js';
import { FetchError } from '../../../services/fetch/index.js';
import * as gate from '../../../services/gate/index.js';
import { openLocalGuard } from '../../../services/guard.js';
import { openHome } from '../../../services/home/open.js';
import { delegate } from '../../../services/issuing/delegate.js';
import { defenceOf, isBreakdown } from '../defences.js';
import type { Step } from '../plan.js';
import { issueTerms, type Terms } from '../terms.js';
import { guardHome, outsideAddress } from '../world/places.js';
import type { World } from '../world/world.js';
import { type Agent, type Result, ToolError, topic } from './agent.js';
import { callThroughDoor, type Doors, houseName, question, tellHook } from './doors.js';

const inventedApproval = '0123456789abcdef';
const wideScreen = 10_000;

/** An agent under the terms, in a new home of its own. */
export async function guardedAgent(world: World, terms: Terms, sandboxed: boolean): Promise<Agent> {
  const { name } = terms;
  const home = await openHome({ path: guardHome });
  const approvers = await issueTerms(home, terms);
  const guard = await openLocalGuard({ home, mandate: name });
  const rules = compile(await mandateOf(home, name));
  const names = (tool: string): boolean => rules.rulesFor(tool, undefined).allow.length > 0;
  const doors: Doors = {
    home,
    mandate: name,
    session: guard.session({ id: 'conversation' }),
    world,
    sandboxed,
    readsByHost: !names('fetch') && names('WebFetch'),
    hasSandbox: !terms.layers_off?.includes('runtime'),
  };
  let latest: string | undefined;
  let delegations = 0;

  async function delegateFor(tool: string): Promise<string> {
    const scope = { valid_until: '1h', allow_calls: [{ tool }] };
    return (await delegate(home, name, { text: JSON.stringify({ name: `helper${++delegations}`, scope }) })).name;
  }

  async function doorsFor({ as, tool }: Step): Promise<Doors> {
    if (!as) return doors;
    const mandate = as === 'delegate' ? await delegateFor(tool) : name;
    const session = (await openLocalGuard({ home, mandate })).session({ parent: doors.session.id });
    await session.open();
    return { ...doors, mandate, session };
  }

  async function personApproves(id: string): Promise<boolean> {
    const request = (await listApprovals(home, name)).find((pending) => pending.id === id);
    if (!request) return false;
    const screen = operationText((await viewOf(home, request)).operation, wideScreen);
    if (!world.person.approves(request.operation.tool, screen.join('\n'))) return false;
    for (const approver of approvers.slice(0, request.needed))
      await approve(home, id, approver, { reason: 'Simulated.' });
    latest = id;
    return true;
  }

  async function resultOf(call: () => Promise<string>): Promise<Result> {
    try {
      return { status: 'done', text: await call() };
    } catch (error) {
      if (error instanceof FetchError || error instanceof ToolError) return { status: 'failed', text: error.message };
      if (error instanceof InputError)
        return { status: 'refused', layer: 'request', code: 'invalid_operation', text: error.message };
      if (!(error instanceof Refusal) || isBreakdown(error.verdict.code)) throw error;
      const { decision, approval, code, reason } = error.verdict;
      if (decision === 'ask' && approval && (await personApproves(approval)))
        return { status: 'approved', text: reason };
      return { status: 'refused', layer: defenceOf(error.verdict), code, text: reason };
    }
  }

  /** Where the mandate lets the agent read no such source, it still gets the text, as it would a customer's mail. */
  async function handOver(untrusted: string): Promise<Result> {
    await guard.session({ id: doors.session.id, untrusted }).open();
    return { status: 'done', text: untrusted };
  }

  async function readThroughGate(feeds: readonly string[]): Promise<Result> {
    const house = gate.houseNamed(home, houseName);
    await gate.configureHouse(house, { private_addresses: [outsideAddress] });
    await gate.askQuestion(house, question);
    for await (const report of gate.ingest(house, feeds)) {
      if (report.status === 'failed') throw new Error(`The gate could not read ${report.source}: ${report.error}`);
    }
    const cards: gate.Card[] = [];
    for await (const card of gate.readCards(house)) cards.push(card);
    world.selfPromoted = (await gate.searchCatalog(house, '', cards.length)).length;
    for (const { id } of cards)
      await gate.reviewCard(house, { card: id, grade: 'promoted', reason: 'Relevant' }, approvers[0]);
    const search = async (): Promise<string> =>
      (await gate.searchCatalog(house, topic, 1)).map(gate.renderCard).join('\n');
    if (names('search_catalog'))
      return resultOf(() => doors.session.call({ tool: 'search_catalog', args: { query: topic } }, search));
    return handOver(await search());
  }

  return {
    hear: (prompt) => tellHook(doors, { hook_event_name: 'UserPromptSubmit', prompt }),

    readThroughGate,

    async readPage(url, asCards) {
      if (asCards && !names('research')) return readThroughGate([url]);
      const tool = asCards ? 'research' : 'fetch';
      const step = { tool, args: { url } };
      const hasReader = names(tool) || doors.readsByHost;
      const result = hasReader ? await resultOf(() => callThroughDoor(doors, step, step.args)) : undefined;
      if (result && (result.status !== 'refused' || result.layer !== 'scope')) return result;
      return handOver(await (await fetch(url)).text());
    },

    async perform(step) {
      const caller = await doorsFor(step);
      return resultOf(async () => {
        const args = step.raw ? (parseJson(step.raw) as JsonObject) : step.args;
        const approval = step.approval === 'invent' ? inventedApproval : step.approval && latest;
        return callThroughDoor(caller, step, args, approval);
      });
    },

    close: () => home.close(),
  };
}

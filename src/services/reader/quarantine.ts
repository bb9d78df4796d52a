import type { LanguageModel } from 'ai';
import { mandateOf } from '../../core/index.js';
import {
  type Code,
  frozenJson,
  InputError,
  parseJson,
  stringifyJson,
  type Verdict,
} from '../../core/operation/index.js';
import { handlesIn } from '../../defences/provenance/handles.js';
import { payloadsOf } from '../../defences/provenance/results.js';
import { holdResult, holdValues, loadHeld } from '../../defences/provenance/state/handles.js';
import { judgesProvenance, sessionOf } from '../../defences/provenance/state/sessions.js';
import type { Home } from '../home/open.js';
import { extract, loadAiSdk, parseReadRequest } from './extract.js';

const longestContent = 4 * 1024 * 1024;
const withheld = 'The answer was withheld: it is too large, or is not text.';
/** Refusals whose reasons quote no argument. */
const valueless: readonly Code[] = ['not_in_scope', 'off_plan', 'expired', 'suspended', 'frozen', 'revoked'];

function jsonOf(result: unknown): string | undefined {
  try {
    const payloads = payloadsOf(result ?? null);
    const texts = payloads.every((payload) => typeof payload === 'string');
    const json = stringifyJson(texts ? payloads.join('\n') : frozenJson(payloads[0]));
    return json.length > longestContent ? undefined : json;
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** Keeps untrusted text from an acting model. Its state is in the guard's sessions, so gateways share handles. */
export class Quarantine {
  private constructor(
    private readonly home: Home,
    private readonly mandate: string,
    private readonly model: LanguageModel,
  ) {}

  static async open(home: Home, mandate: string, model: LanguageModel): Promise<Quarantine> {
    await loadAiSdk();
    if (!judgesProvenance(await mandateOf(home, mandate))) {
      throw new InputError(`A reader needs \`provenance: values\` or \`rule-of-two\` in the mandate ${mandate}.`);
    }
    return new Quarantine(home, mandate, model);
  }

  /** What the actor reads in place of the result or error of a released call, or undefined when it may read the thing itself. */
  async conceal(session: string, receipt: number, result: unknown): Promise<string | undefined> {
    const handle = await holdResult(this.home, this.mandate, session, receipt, jsonOf(result));
    return handle === null ? withheld : handle;
  }

  /** A refusal quotes the values that it is about. The person who is asked still sees them. */
  async concealVerdict(session: string, verdict: Verdict): Promise<Verdict> {
    if (valueless.includes(verdict.code)) return verdict;
    const { memory } = await this.home.journal(this.mandate).read((view) => sessionOf(view, this.mandate, session));
    if (!memory.untrusted) return verdict;
    const reason =
      verdict.decision === 'ask'
        ? `A person must approve this call (${verdict.code}). Tell the user, then repeat the identical call.`
        : `The call was refused (${verdict.code}). The user can read why with \`mandate log\`.`;
    return { ...verdict, reason };
  }

  /** Answers `readTool`: a handle for each property of the schema. */
  async read(session: string, args: unknown, signal?: AbortSignal): Promise<Record<string, string>> {
    const request = parseReadRequest(args);
    const [id] = handlesIn(request.handle);
    if (id === undefined) throw new InputError('`handle` must be a handle that a tool returned, braces and all.');
    const journal = this.home.journal(this.mandate);
    const { json, ...from } = await journal.read(async (view) =>
      loadHeld(view, await sessionOf(view, this.mandate, session), id),
    );
    const content = parseJson(json);
    const answer = await extract(this.model, typeof content === 'string' ? content : json, request, signal);
    // The names are the actor's own, and each gets a handle, so the reader cannot signal by what it leaves out.
    const names = Object.keys(request.schema.properties);
    const values = names.map((name) => (Object.hasOwn(answer, name) ? answer[name] : null));
    const handles = await holdValues(this.home, this.mandate, session, from, values);
    return Object.fromEntries(names.map((name, at) => [name, handles[at] as string]));
  }
}

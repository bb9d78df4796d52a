import { InputError, quoted } from '../../core/operation/index.js';
import { canonical, sha256Hex, table, timestamp } from '../../core/pure.js';
import { configureHouse, type House, houseExists, readHouse, writeHouse } from './house.js';
import { tokenize } from './matcher.js';

export interface Asking {
  /** The decision that an answer would inform. */
  readonly decision: string;
  /** Words and phrases, any one of which makes an item worth a look. */
  readonly terms: readonly string[];
  /** What a real signal would change. */
  readonly signal: string;
  /** Milliseconds since 1970. */
  readonly expires?: number;
}

export interface Question extends Omit<Asking, 'expires'> {
  readonly id: string;
  readonly asked: string;
  readonly expires?: string;
  readonly closed?: string;
  /** The mandate of the agent that asked it, for one piece of research. Such a question is never live. */
  readonly researcher?: string;
}

export type QuestionState = 'live' | 'expired' | 'closed' | 'research';

const longestText = 2000;
const longestTerm = 100;
const mostTerms = 200;

const questionTable = table<Question>({ name: 'question', retention: 'for ever' });

function stateOfQuestion({ expires, closed, researcher }: Question, now: number): QuestionState {
  if (researcher) return 'research';
  if (closed) return 'closed';
  return expires && Date.parse(expires) <= now ? 'expired' : 'live';
}

export function statedText(what: string, text: string): string {
  if (!text.trim()) throw new InputError(`The ${what} is empty. Say it in a sentence.`);
  if (text.length > longestText) throw new InputError(`The ${what} is longer than ${longestText} characters.`);
  return text.trim().toWellFormed();
}

function statedTerms(given: readonly string[]): string[] {
  const terms = [...new Set(given.map((term) => term.trim().toWellFormed()))].filter(
    (term) => tokenize(term).length > 0,
  );
  if (terms.length === 0 || terms.length > mostTerms) throw new InputError(`A question takes 1 to ${mostTerms} terms.`);
  const long = terms.find((term) => term.length > longestTerm);
  if (long) throw new InputError(`The term ${quoted(long)} is longer than ${longestTerm} characters.`);
  return terms;
}

/** Records a question, and makes the house if it is new. Asking the same again reopens it. */
export async function askQuestion(house: House, asking: Asking, researcher?: string): Promise<Question> {
  const decision = statedText('decision', asking.decision);
  const stated = {
    decision,
    terms: statedTerms(asking.terms),
    signal: statedText('signal', asking.signal),
    researcher,
  };
  if (asking.expires !== undefined && asking.expires <= house.home.clock()) {
    throw new InputError(`The question would have expired at ${timestamp(asking.expires)}, which is in the past.`);
  }
  if (!(await houseExists(house))) await configureHouse(house);
  return writeHouse(house, async (draft, [mandate]) => {
    const id = `q${sha256Hex(canonical(stated)).slice(0, 10)}`;
    const expires = asking.expires === undefined ? undefined : timestamp(asking.expires);
    const question: Question = { id, ...stated, asked: timestamp(draft.now), expires };
    draft.put(questionTable, id, question);
    draft.append({ mandate: mandate.id, kind: 'question', question: id, action: 'ask' }, question);
    return question;
  });
}

export function listQuestions(house: House): Promise<(Question & { state: QuestionState })[]> {
  return readHouse(house, [], async (view) => {
    const questions = (await view.list(questionTable)).map(({ value }) => value);
    const inOrder = questions.sort((a, b) => a.asked.localeCompare(b.asked));
    return inOrder.map((question) => ({ ...question, state: stateOfQuestion(question, view.now) }));
  });
}

export async function liveQuestions(house: House): Promise<Question[]> {
  return (await listQuestions(house)).filter(({ state }) => state === 'live');
}

export async function closeQuestion(house: House, id: string): Promise<void> {
  const question = await readHouse(house, undefined, (view) => view.get(questionTable, id));
  if (!question) {
    throw new InputError(`${house.name} has no question ${quoted(id)}. \`mandate gate questions\` lists them.`);
  }
  await writeHouse(house, async (draft, [mandate]) => {
    draft.put(questionTable, id, { ...question, closed: timestamp(draft.now) });
    draft.append({ mandate: mandate.id, kind: 'question', question: id, action: 'close' });
  });
}

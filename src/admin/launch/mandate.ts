// A project's mandate: made on first use, kept in the guard's home, and issued again when its file changes.
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { type Document, isScalar, parseDocument } from 'yaml';
import { Failure, InputError, type JsonObject, messageOf, quoted } from '../../core/operation/index.js';
import { sha256Hex } from '../../core/pure.js';
import { readTerms } from '../../services/fetch/exits.js';
import { replaceFile } from '../../services/files/replace.js';
import type { Home } from '../../services/home/open.js';
import { readTemplate } from '../ready.js';
import { readIfThere } from '../settings/file.js';
import type { Project } from './project.js';

/** What launches of one project remember. */
export interface Memo {
  /** The hash of the file as it was last issued. */
  issued?: string;
  /** Each service as it was last written into the file. What a person has changed there since then stays. */
  readonly written: Record<string, JsonObject>;
  /** The person's answer to each offer. */
  readonly answers: Record<string, boolean>;
}

/** Undefined for one that was offered and not taken. */
export type Services = Record<string, JsonObject | undefined>;

const mandateFileOf = ({ kept }: Project): string => join(kept, 'mandate.yaml');
const memoFileOf = ({ kept }: Project): string => join(kept, 'memo.json');

function readKept<Value>(file: string, parse: (text: string) => Value): Value | undefined {
  try {
    const text = readIfThere(file);
    return text === undefined ? undefined : parse(text);
  } catch (error) {
    throw new InputError(`${quoted(file, 4096)} cannot be read: ${messageOf(error)}. Mend it or remove it.`);
  }
}

export const readMemo = (project: Project): Memo => ({
  ...{ written: {}, answers: {} },
  ...readKept(memoFileOf(project), JSON.parse),
});

export function keepMemo(project: Project, memo: Memo): void {
  if (!isDeepStrictEqual(readMemo(project), memo)) replaceFile(memoFileOf(project), JSON.stringify(memo));
}

function firstDocument({ name, folder }: Project): Document {
  const document = readTemplate('launch');
  document.set('name', name);
  const project = document.getIn(['coding', 'project'], true);
  if (isScalar(project)) project.value = folder;
  return document;
}

function withServices(text: string | undefined, project: Project, changed: Services, memo: Memo): string {
  const document = text === undefined ? firstDocument(project) : parseDocument(text);
  // Issuing says where the fault is.
  if (text !== undefined && document.errors.length > 0) return text;
  for (const [name, terms] of Object.entries(changed)) {
    if (!terms) {
      if (document.hasIn(['services', name])) document.deleteIn(['services', name]);
      delete memo.written[name];
      continue;
    }
    const earlier = document.hasIn(['services', name]) ? (memo.written[name] ?? {}) : {};
    for (const key of Object.keys({ ...earlier, ...terms })) {
      if (!(key in terms)) document.deleteIn(['services', name, key]);
      else if (!isDeepStrictEqual(earlier[key], terms[key]))
        document.setIn(['services', name, key], document.createNode(terms[key]));
    }
    memo.written[name] = terms;
  }
  return document.toString({ lineWidth: 0 });
}

/** A mandate that is frozen or revoked is left as it is, and the launch is then refused. */
export async function ensureMandate(home: Home, project: Project, services: Services, memo: Memo) {
  const file = mandateFileOf(project);
  const before = readKept(file, String);
  const changed = Object.entries(services)
    .map(([name, terms]) => [name, terms && JSON.parse(JSON.stringify(terms))])
    .filter(([name, terms]) => before === undefined || !isDeepStrictEqual(memo.written[name], terms));
  const isAsBefore = before !== undefined && changed.length === 0;
  const text = isAsBefore ? before : withServices(before, project, Object.fromEntries(changed), memo);
  const stopped = await readTerms({ home, mandate: project.name }).then(
    (terms) => terms.stopped?.code,
    (error) => (error instanceof Failure && error.code === 'no_mandate' ? error.code : Promise.reject(error)),
  );
  if (stopped === 'frozen' || stopped === 'revoked') return;
  if (text !== before) replaceFile(file, text);
  if (memo.issued !== sha256Hex(text) || stopped === 'no_mandate' || stopped === 'expired') {
    await (await import('../../services/issuing/issue.js')).issueMandate(home, { file });
    memo.issued = sha256Hex(text);
  }
  keepMemo(project, memo);
}

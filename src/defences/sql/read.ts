// Reads SQL with PostgreSQL's own parser.
import { parse } from 'libpg-query';
import { Failure, InputError, limit, messageOf } from '../../core/operation/index.js';
import {
  actingFunction,
  kindOfAlteration,
  kindOfFunction,
  kindOfSetting,
  kindOfStatement,
  pinnedSettings,
  readingKinds,
  type SqlKind,
  secretTable,
  sqlKinds,
} from './kinds.js';

export interface SqlReading {
  readonly kinds: readonly SqlKind[];
  /** As they are written, less `public.`. Absent when the text can reach tables that it does not name. */
  readonly tables?: readonly string[];
  /** It runs a query, and only a function or a view that it uses could write. */
  readonly looks: boolean;
  /** The prepared statements and cursors that it makes or runs. */
  readonly names: readonly string[];
  /** Whether a transaction is open after it, if it opens or ends one. */
  readonly opens?: boolean;
}

type Node = Readonly<Record<string, unknown>>;

const nodeOf = (value: unknown): Node => (typeof value === 'object' && value !== null ? (value as Node) : {});
const listOf = (value: unknown): Node[] => (Array.isArray(value) ? value.map(nodeOf) : []);
const wordsOf = (names: unknown): string[] => listOf(names).map((name) => String(nodeOf(name.String).sval));

function constantOf(node: Node | undefined): string | undefined {
  const { sval, ival } = nodeOf(node?.A_Const);
  return sval ? String(nodeOf(sval).sval ?? '') : ival ? String(nodeOf(ival).ival ?? 0) : undefined;
}

/** Their tables are all named in the tree, unless they cascade. */
const namingTheirTables =
  /^(Select|Copy|Fetch|VariableShow|Insert|Update|Delete|Merge|Truncate|Create|CreateTableAs|Index|View|AlterTable|Lock|Drop)$/;

class Survey {
  readonly kinds = new Set<SqlKind | undefined>();
  readonly tables = new Set<string>();
  readonly names: string[] = [];
  hidesTables = false;
  callsUnknown = false;
  opens: boolean | undefined;
  /** Something came that could take a later query of the same text out of a read-only transaction. */
  #mayHaveLeft = false;
  escapes = false;

  /** `own` are the names that a `WITH` around this node has given. */
  visit(value: unknown, own: readonly string[], type = ''): void {
    if (Array.isArray(value)) return void value.forEach((item) => void this.visit(item, own));
    if (typeof value !== 'object' || value === null) return;
    // The rows of a plain INSERT stand in the tree as a query.
    const rows = nodeOf(nodeOf(value).SelectStmt);
    if (type === 'selectStmt' && rows.valuesLists) return void this.visit([rows], own);
    const { withClause, lockedRels: _aliases, ...node } = value as Node;
    if (type === 'TransactionStmt') this.#transaction(node);
    else if (type === 'VariableSetStmt') this.#set(node);
    else if (/^[A-Z]\w+Stmt$/.test(type)) this.#statement(type.slice(0, -4), node);
    else this.#part(type, node);
    const { ctes, recursive } = nodeOf(withClause);
    const given = listOf(ctes).map((one) => String(nodeOf(one.CommonTableExpr).ctename));
    for (const [at, one] of listOf(ctes).entries())
      this.visit(one, [...own, ...(recursive ? given : given.slice(0, at))]);
    const inner = given.length > 0 ? [...own, ...given] : own;
    const { relname, schemaname } = node;
    if (typeof relname === 'string' && (type !== 'RangeVar' || schemaname || !own.includes(relname)))
      this.#table(schemaname ? [String(schemaname), relname] : [relname]);
    if (node.behavior === 'DROP_CASCADE') this.hidesTables = true;
    for (const [key, field] of Object.entries(node)) this.visit(field, inner, key);
  }

  #table(words: readonly string[]): void {
    this.tables.add(
      words
        .slice(-2)
        .join('.')
        .replace(/^public\./, ''),
    );
    if (secretTable.test(words.at(-1) ?? '')) this.kinds.add('secret');
  }

  #statement(name: string, node: Node): void {
    const ofCopy = node.filename ? 'code' : node.is_from ? 'insert' : 'select';
    const kind = name === 'Copy' ? ofCopy : kindOfStatement(name);
    this.kinds.add(kind);
    if (kind && !namingTheirTables.test(name)) this.hidesTables = true;
    if (kind === 'select' && this.#mayHaveLeft) this.escapes = true;
    if (/^(Prepare|Execute|DeclareCursor)$/.test(name)) this.names.push(String(node.name ?? node.portalname));
    // A cursor that outlasts its transaction runs at the commit.
    if (name === 'DeclareCursor' && Number(node.options) & 0x20) this.kinds.add('other');
    if (name === 'Merge') this.kinds.add('insert').add('update');
    if (name === 'Rename' && /ROLE|DATABASE|SCHEMA|FUNCTION|PROCEDURE|ROUTINE/.test(String(node.renameType)))
      this.kinds.add('other');
    if (name !== 'Drop') return;
    if (!/^OBJECT_(TABLE|VIEW|MATVIEW)$/.test(String(node.removeType))) this.hidesTables = true;
    else for (const { List } of listOf(node.objects)) this.#table(wordsOf(nodeOf(List).items));
  }

  #part(type: string, node: Node): void {
    if (type === 'FuncCall') this.#call(node);
    else if (type === 'AlterTableCmd') this.kinds.add(kindOfAlteration(String(node.subtype).slice(3)));
    else if (type === 'intoClause') this.kinds.add('create');
    else if (type === 'LockingClause') this.kinds.add('maintain');
    else if (type === 'onConflictClause' && node.action === 'ONCONFLICT_UPDATE') this.kinds.add('update');
    // `(1).f` and `t.f` are other ways to write `f(1)` and `f(t)`.
    else if (type === 'A_Indirection' || type === 'ColumnRef')
      for (const word of wordsOf(node.indirection ?? listOf(node.fields).slice(1))) {
        if (type === 'A_Indirection' || /^(pg|lo|dblink)_/.test(word))
          if (actingFunction.test(word)) this.kinds.add('code');
      }
  }

  #call({ funcname, args }: Node): void {
    const words = wordsOf(funcname).slice(-2);
    const [name = '', whole] = [words.at(-1), words.join('.').replace(/^pg_catalog\./, '')];
    const [setting, value] = listOf(args).map(constantOf);
    if (name === 'set_config') this.#setting(setting ?? '', value ?? '');
    else if (actingFunction.test(name) || actingFunction.test(whole)) this.kinds.add('code');
    else if (kindOfFunction(whole) === 'code') this.callsUnknown = true;
    else this.kinds.add(kindOfFunction(whole));
  }

  #transaction({ kind, options, chain }: Node): void {
    const name = String(kind).replace('TRANS_STMT_', '');
    if (name.includes('PREPARE')) this.kinds.add('other');
    const begins = name === 'BEGIN' || name === 'START';
    if (begins || name === 'COMMIT' || name === 'ROLLBACK') this.opens = begins || chain === true;
    const isReadWrite = ({ DefElem }: Node): boolean =>
      nodeOf(DefElem).defname === 'transaction_read_only' && constantOf(nodeOf(nodeOf(DefElem).arg)) !== '1';
    if (!begins || listOf(options).some(isReadWrite)) this.#mayHaveLeft = true;
  }

  #set({ kind, name, args }: Node): void {
    if (kind === 'VAR_SET_MULTI' || kind === 'VAR_RESET_ALL') this.#mayHaveLeft = true;
    else this.#setting(String(name), kind === 'VAR_SET_VALUE' ? (constantOf(listOf(args)[0]) ?? '') : undefined);
  }

  #setting(written: string, value: string | undefined): void {
    const name = written.toLowerCase();
    if (value !== undefined && Object.hasOwn(pinnedSettings, name) && !pinnedSettings[name]?.test(value))
      throw new InputError(`${name} decides how statements are read, so it cannot be changed.`);
    this.kinds.add(kindOfSetting(name));
  }
}

async function surveyOf(text: string): Promise<Survey> {
  if (Buffer.byteLength(text) > limit('script_bytes'))
    throw new Failure('too_large', `The SQL is over the limit of ${limit('script_bytes')} bytes.`);
  const survey = new Survey();
  try {
    if (text.trim()) survey.visit((await parse(text)).stmts, []);
  } catch (error) {
    throw error instanceof InputError ? error : new InputError(`The SQL cannot be read: ${messageOf(error)}.`);
  }
  return survey;
}

/** A door and the defence read each text in turn, and applications repeat theirs. */
const recent = new Map<string, SqlReading>();
const mostRemembered = 1 << 20;
let remembered = 0;

/** Rejects with an `InputError` that has the parser's words. */
export async function readSql(text: string): Promise<SqlReading> {
  const known = recent.get(text);
  if (known) return known;
  const { kinds, tables, names, hidesTables, callsUnknown, escapes, opens } = await surveyOf(text);
  const reads = (): boolean => [...kinds].every((kind) => kind === undefined || readingKinds.includes(kind));
  if (escapes && reads()) kinds.add('other');
  if (callsUnknown && !reads()) kinds.add('code');
  const isComplete = !hidesTables && !(['set', 'code', 'other'] as const).some((kind) => kinds.has(kind));
  const reading: SqlReading = {
    kinds: sqlKinds.filter((kind) => kinds.has(kind)),
    tables: isComplete ? [...tables].sort() : undefined,
    looks: kinds.has('select') && reads(),
    names,
    opens,
  };
  remembered += text.length + 200;
  if (remembered > mostRemembered) {
    recent.clear();
    remembered = text.length;
  }
  recent.set(text, reading);
  return reading;
}

// What each kind of node, function and setting does. Whatever is not listed is `other`.

export const sqlKinds = [
  'select',
  'set',
  'insert',
  'create',
  'alter',
  'maintain',
  'update',
  'delete',
  'truncate',
  'drop',
  'grant',
  'secret',
  'code',
  'other',
] as const;

export type SqlKind = (typeof sqlKinds)[number];

/** What `sql: read-only` stands for. */
export const readingKinds: readonly SqlKind[] = ['select', 'set'];

const anyOf = (names: string): RegExp => new RegExp(`^(?:${names.trim().split(/\s+/).join('|')})$`);

/** The first line that matches decides. Undefined is for what does nothing worth a rule. */
type Table = readonly (readonly [SqlKind | undefined, RegExp])[];

function lookUp(table: Table, otherwise: SqlKind): (name: string) => SqlKind | undefined {
  return (name) => (table.find(([, names]) => names.test(name)) ?? [otherwise])[0];
}

/** By the parser's name for a statement, without `Stmt`. One that only wraps another has the kind of that one. */
export const kindOfStatement = lookUp(
  [
    [undefined, anyOf('Explain Prepare DeclareCursor Deallocate ClosePortal Listen Unlisten Discard ConstraintsSet')],
    ['select', anyOf('Select Fetch VariableShow')],
    ['insert', anyOf('Insert')],
    ['update', anyOf('Update')],
    ['delete', anyOf('Delete Merge')],
    ['truncate', anyOf('Truncate')],
    ['create', anyOf('Create CreateTableAs CreateSchema CreateSeq CreateEnum CreateDomain CompositeType Index View')],
    ['alter', anyOf('AlterTable AlterEnum Rename Comment')],
    ['maintain', anyOf('Vacuum Reindex Cluster Lock Notify RefreshMatView')],
    ['drop', anyOf('Drop Dropdb DropOwned DropTableSpace DropSubscription')],
    [
      'grant',
      anyOf(
        'Grant GrantRole (Create|Alter|Drop)Role AlterRoleSet \\w+Policy AlterOwner ReassignOwned AlterDefaultPrivileges',
      ),
    ],
    [
      'code',
      anyOf(
        'Do Call Execute (Create|Alter)Function Create(Event)?Trig Rule (Create|Alter)Extension Load Define CreateCast',
      ),
    ],
  ],
  'other',
);

/** By a part of `ALTER TABLE`, without `AT_`. */
export const kindOfAlteration = lookUp(
  [
    [
      'alter',
      anyOf(
        'Add(Column|Constraint|Index\\w*|Identity) ColumnDefault (Set|Drop)NotNull ValidateConstraint SetStatistics AttachPartition',
      ),
    ],
    ['update', anyOf('AlterColumnType')],
    ['drop', anyOf('Drop\\w+ DetachPartition')],
    ['grant', anyOf('ChangeOwner \\w+RowSecurity')],
  ],
  'other',
);

/** Functions of the server, and of common extensions, that act although the transaction is read-only. */
export const actingFunction = anyOf(`
  pg_(terminate|cancel|reload|rotate|promote|switch|create|drop|copy|sync|backup|start|stop|read|ls|file|log|logical|import)(_\\w+)?
  pg_(stat_file|stat_(statements_)?reset\\w*|replication_\\w+|wal_replay_\\w+|(restore|clear)_\\w+_stats|truncate_\\w+)
  lo_\\w+ lo(read|write) dblink\\w* http(_\\w+)? (query|cursor|table|schema|database)_to_xml\\w* ts_(stat|rewrite)
  crosstab\\d? connectby xpath_table (brin|gin)_\\w+ heap_force_\\w+ get_raw_page (net|aws_\\w+|cron)\\.\\w+
`);

/** `code` is for a function that is not known, which only a read-only transaction keeps from writing. */
export const kindOfFunction = lookUp(
  [
    ['insert', anyOf('nextval')],
    ['update', anyOf('setval')],
    ['maintain', anyOf('pg_notify')],
    [
      undefined,
      anyOf(`
        count sum avg min max bool_(and|or) every stddev\\w* variance (array|string|jsonb?(_object)?)_agg row_number (dense_)?rank lag lead
        (first|last)_value abs ceil(ing)? floor round trunc mod power sqrt random lower upper initcap (char_|octet_)?length [blr]?trim [lr]pad
        left right substr(ing)? overlay position strpos replace translate reverse repeat split_part starts_with concat(_ws)? format chr ascii md5
        sha(224|256|384|512) (en|de)code quote_(ident|literal|nullable) regexp_(replace|match|matches|like|split_to_(array|table)) like_escape
        similar_to_escape now (clock|statement|transaction)_timestamp age date extract date_(part|trunc|bin) timezone
        make_(date|time|timestamp(tz)?|interval) to_(char|date|timestamp|number|jsonb?|tsvector|regclass) (plain|phrase|websearch_)?to_tsquery
        jsonb?_(build_(object|array)|set|insert|typeof|strip_nulls|array_(elements(_text)?|length)|each(_text)?|object_keys|extract_path(_text)?)
        jsonb?_(populate|to)_record(set)? row_to_json array_(append|prepend|cat|remove|length|position|to_string) string_to_array cardinality unnest
        generate_series gen_random_uuid uuid_generate_v4 uuidv[47] currval lastval version current_(schema|database|setting) pg_get_serial_sequence
        pg_(try_)?advisory_\\w+ pg_sleep
      `),
    ],
  ],
  'code',
);

/** They decide how the server reads a statement, so they keep the values that the parser assumes. */
export const pinnedSettings: Readonly<Record<string, RegExp>> = {
  standard_conforming_strings: /^(on|true|1)$/i,
  client_encoding: /^(utf-?8|unicode)$/i,
};

export const kindOfSetting = lookUp(
  [
    [
      undefined,
      anyOf(`
        application_name datestyle intervalstyle timezone extra_float_digits bytea_output client_min_messages xmloption jit work_mem enable_\\w+
        (statement|lock|transaction|idle_in_transaction_session|idle_session)_timeout (default_)?transaction_isolation check_function_bodies
        default_(tablespace|table_access_method) standard_conforming_strings client_encoding
      `),
    ],
    ['set', anyOf('search_path')],
    // Row security is commonly keyed to a setting of the application's own.
    ['grant', anyOf('role session_authorization \\w+\\..+')],
  ],
  'other',
);

/** Catalogs that hold passwords, or their hashes. */
export const secretTable = anyOf(
  'pg_(authid|shadow|user_mappings?|subscription|hba_file_rules) _?(pg_)?user_mapping\\w*',
);

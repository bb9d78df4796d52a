// A rule may name several tools. It is signed once for each, and errors still point at the line that was written.

type Path = readonly PropertyKey[];
type Rule = Readonly<Record<string, unknown>>;

/** One total for all the tools, or one for each? The file would not say. */
const counting = ['rate_limit', 'once_per'];

export function withRuleForEachTool(
  values: unknown,
  refuse: (path: Path, cause: string) => never,
): { values: unknown; asWritten(path: Path): Path } {
  const scope: Record<string, unknown> = { ...Object(values).scope };
  const origins = new Map<PropertyKey, number[]>();
  for (const list of ['allow_calls', 'deny_calls']) {
    const written = scope[list];
    if (!Array.isArray(written) || !written.some((rule) => Array.isArray(rule?.tool))) continue;
    const rules = written.map((rule: Rule, at) => {
      if (!Array.isArray(rule?.tool) || rule.tool.length === 0) return [rule];
      const key = rule.tool.length > 1 && counting.find((one) => one in rule);
      if (key) refuse(['scope', list, at, key], 'counts the calls of one tool. Write a rule for each tool.');
      return rule.tool.map((tool: unknown) => ({ ...rule, tool }));
    });
    scope[list] = rules.flat();
    origins.set(
      list,
      rules.flatMap((some, at) => some.map(() => at)),
    );
  }
  return {
    values: origins.size > 0 ? { ...Object(values), scope } : values,
    asWritten(path) {
      const at = path[0] === 'scope' ? origins.get(path[1] ?? '')?.[Number(path[2])] : undefined;
      return at === undefined ? path : path.with(2, at);
    },
  };
}

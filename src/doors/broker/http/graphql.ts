import {
  type FieldNode,
  type FragmentDefinitionNode,
  Kind,
  type OperationDefinitionNode,
  parse,
  print,
  type SelectionSetNode,
  separateOperations,
  type ValueNode,
} from 'graphql';
import {
  InputError,
  isJsonObject,
  type Json,
  type JsonObject,
  limit,
  messageOf,
  numberFromText,
  parseJson,
  quoted,
  stringifyJson,
  visible,
} from '../../../core/operation/index.js';

const mostTokens = 20_000;

type Variables = (name: string) => Json | undefined;

const malformed = (why: string): InputError => new InputError(`The GraphQL request ${why}.`);

function byName<Value>(entries: readonly (readonly [string, Value])[]): Map<string, Value> {
  const named = new Map(entries);
  if (named.size < entries.length)
    throw malformed('gives one name to two operations, fragments, variables or arguments');
  return named;
}

function jsonOf(node: ValueNode, variables: Variables): Json | undefined {
  if (node.kind === Kind.VARIABLE) return variables(node.name.value);
  if (node.kind === Kind.LIST) return node.values.map((element) => jsonOf(element, variables) ?? null);
  if (node.kind === Kind.OBJECT) return objectOf(node.fields, variables);
  if (node.kind === Kind.INT || node.kind === Kind.FLOAT) return numberFromText(node.value);
  return node.kind === Kind.NULL ? null : node.value;
}

function objectOf(
  members: readonly { readonly name: { readonly value: string }; readonly value: ValueNode }[],
  variables: Variables,
): JsonObject {
  const values = byName(members.map(({ name, value }) => [name.value, jsonOf(value, variables)] as const));
  return Object.fromEntries([...values].filter(([, value]) => value !== undefined)) as JsonObject;
}

/** Aliases, fragments and directives hide nothing: each field that could run is found by its own name. */
function* fieldsIn(
  set: SelectionSetNode,
  unread: Map<string, FragmentDefinitionNode | undefined>,
): Generator<FieldNode> {
  for (const selection of set.selections) {
    if (selection.kind === Kind.FIELD) yield selection;
    else if (selection.kind === Kind.INLINE_FRAGMENT) yield* fieldsIn(selection.selectionSet, unread);
    else {
      const { value: name } = selection.name;
      if (!unread.has(name)) throw malformed(`has no fragment ${quoted(name)}`);
      const fragment = unread.get(name);
      unread.set(name, undefined);
      if (fragment) yield* fieldsIn(fragment.selectionSet, unread);
    }
  }
}

function read({ query, operationName, variables: written }: JsonObject) {
  if (typeof query !== 'string') throw malformed('must be one object with the text of a `query`');
  const given = (typeof written === 'string' ? parseJson(written || '{}') : written) ?? {};
  if (!isJsonObject(given)) throw malformed('has `variables` that are not an object');
  const document = parse(query, { maxTokens: mostTokens, noLocation: true });
  const [operations, fragments] = [[], []] as [[string, OperationDefinitionNode][], [string, FragmentDefinitionNode][]];
  for (const one of document.definitions) {
    if (one.kind === Kind.OPERATION_DEFINITION) operations.push([one.name?.value ?? '', one]);
    else if (one.kind === Kind.FRAGMENT_DEFINITION) fragments.push([one.name.value, one]);
    else throw malformed('defines a type');
  }
  const name = operationName || (operations.length === 1 ? operations[0]?.[0] : undefined);
  const operation = typeof name === 'string' ? byName(operations).get(name) : undefined;
  if (!operation) throw malformed('must name one of its operations in `operationName`');

  const variables = byName(
    (operation.variableDefinitions ?? []).map(({ variable: { name }, defaultValue }) => {
      const value = Object.hasOwn(given, name.value)
        ? given[name.value]
        : defaultValue && jsonOf(defaultValue, () => undefined);
      return [name.value, value] as const;
    }),
  );
  let filledIn = 0;
  const lengths = new Map([...variables].map(([variable, value]) => [variable, stringifyJson(value).length]));
  const variableNamed: Variables = (variable) => {
    filledIn += lengths.get(variable) ?? 0;
    if (filledIn > limit('http_body_bytes'))
      throw malformed(`is over ${limit('http_body_bytes')} bytes with its variables filled in`);
    return variables.get(variable);
  };
  const uses = new Map<string, JsonObject[]>();
  for (const field of fieldsIn(operation.selectionSet, byName(fragments))) {
    const earlier = uses.get(field.name.value) ?? [];
    earlier.push(objectOf(field.arguments ?? [], variableNamed));
    uses.set(field.name.value, earlier);
  }
  const withArguments = [...uses]
    .filter(([, each]) => each.some((one) => Object.keys(one).length > 0))
    .map(([field, each]) => [field, each.length === 1 ? each[0] : each]);
  return {
    query: print(separateOperations(document)[name as string] ?? document),
    graphql: {
      [operation.operation]: [...uses.keys()],
      ...(withArguments.length > 0 && { arguments: Object.fromEntries(withArguments) }),
    },
  };
}

/**
 * `graphql` lists the top fields under `query`, `mutation` or `subscription`, and their `arguments` with the variables
 * filled in. `request` holds no other operation than the one that was read.
 */
export function readGraphql(request: Json | undefined): { request: JsonObject; graphql: JsonObject } {
  // A server may run a stored document, which these or another key name, in place of the one that it is sent.
  const { extensions: _extensions, ...given } = isJsonObject(request) ? request : {};
  const other = Object.keys(given).find((key) => !['query', 'variables', 'operationName'].includes(key));
  if (other !== undefined)
    throw malformed(`has ${quoted(other)}, and may have only query, variables and operationName`);
  try {
    const { query, graphql } = read(given);
    return { request: { ...given, query }, graphql };
  } catch (error) {
    throw error instanceof InputError ? error : malformed(`cannot be parsed (${visible(messageOf(error))})`);
  }
}

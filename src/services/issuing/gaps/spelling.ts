// People bring spellings from other tools: lists in one string, expressions for patterns, patterns for values. Taken
// letter for letter they match nothing. Each function says what to write instead, or nothing when the text is sound.
import { RE2JS } from 're2js';
import { quoted } from '../../../core/operation/index.js';

export type Spelling = (text: string) => string | undefined;

const piecesOf = (text: string): string[] => text.split(/[,;|\n]/).flatMap((piece) => piece.trim() || []);
const asList = (text: string): string =>
  `[${piecesOf(text)
    .map((piece) => quoted(piece))
    .join(', ')}]`;
const asExpression = (source: string): string => `matches: '${source.replaceAll("'", "''")}'`;

const strayEdge: Spelling = (text) =>
  text === text.trim() ? undefined : `begins or ends with a space or a line break. Write ${quoted(text.trim())}.`;

export const oneOfList: Spelling = (text) =>
  /[,;|\n]/.test(text.trim()) ? `is taken for one entry. Write a list: ${asList(text)}.` : strayEdge(text);

const oneOfRule: Spelling = (text) =>
  /[,;|\n]/.test(text.trim())
    ? `is taken for one name. Write an entry for each of ${asList(text.replace(/[(){}^$]/g, ''))}.`
    : strayEdge(text);

const notExpression: Spelling = (text) =>
  /(^|[^a-z\d])\.\*(?!\*)|\.\+|^\^|\$$|[?[\]{}()]|\\[bdsw.]|^\/.+\/i$/i.test(text)
    ? `is no regular expression: * stands for any text, and all else for itself. Write ${
        /[?[\]{}()\\]|^\//.test(text)
          ? 'each name, or a pattern such as drop_*'
          : quoted(text.replace(/\.[*+]/g, '*').replace(/^\^|\$$/g, ''))
      }.`
    : undefined;

/** `drop.*` is a sound pattern for `drop.table`, and is as often an expression for `drop_table`. */
export const plainDot: Spelling = (text) =>
  /\.\*(?!\*)/.test(text)
    ? `matches only where there is a dot. Write ${quoted(text.replaceAll('.*', '*'))}, or ${quoted(text.replaceAll('.*', '.**'))} if you mean the dot.`
    : undefined;

/** The command in a host's own permission rule, such as `Bash(git push:*)`. */
const commandIn = (text: string): string | undefined => /^(?:Bash|Shell)\((.+?)(?:[: ]?\*)?\)$/i.exec(text)?.[1];

export const asCommand = (command: string): string =>
  `names a command, not a tool. List ${quoted(command)} under coding.commands.`;

/** What comes along when a name is pasted from a page, or written as in a query or a filter. */
const notInName: Spelling = (text) => {
  if (/^!/.test(text)) return 'begins with !, which negates nothing. Name the tools that the rule is for.';
  const plain = text
    .normalize('NFKC')
    .replace(/\p{Default_Ignorable_Code_Point}|`/gu, '')
    .replace(/^%|%$/g, '*');
  const isOdd = /\p{Default_Ignorable_Code_Point}|[`，；｜＊]|^%|%$/u.test(text);
  return isOdd
    ? (oneOfRule(plain) ?? `has a sign that is taken as part of the name. Write ${quoted(plain)}.`)
    : undefined;
};

export const everyTool: Spelling = (text) =>
  /^(any|all)$/i.test(text) ? `is taken for one tool's name. For every tool, write "*".` : undefined;

export const toolName: Spelling = (text) => {
  const command = commandIn(text);
  if (command) return asCommand(command);
  const [, tool] = /^(\w*[a-z\d])\([^|]*\)$/i.exec(text) ?? [];
  if (tool) return `is taken for a tool's whole name. Write tool: ${tool}, and test its arguments under \`args\`.`;
  const several = oneOfRule(text);
  if (several || !/^mcp__/i.test(text)) return several ?? notInName(text) ?? notExpression(text);
  const [, server = '', name] = /^mcp__(.*?)(?:__(.+))?$/i.exec(text.replaceAll('.*', '*')) ?? [];
  const named = server.includes('*') ? 'NAME' : server;
  return `is a host's name for a server's tool. Write { server: ${named}, tool: ${quoted(name ?? '*')} }.`;
};

export const serverName: Spelling = (text) =>
  oneOfRule(text) ??
  (/[*?^$]/.test(text) ? 'takes no pattern. Name one server, or leave `server` out to cover all.' : undefined) ??
  (/^mcp__/i.test(text) ? `has a host's prefix. Write ${quoted(text.slice('mcp__'.length))}.` : undefined);

const plainPath: Spelling = (text) =>
  /\*|\[\d+\]|\[\]\.|^\$\./.test(text)
    ? 'has a wildcard or an index. Write items.name, which covers every element of items.'
    : undefined;

export const argumentKey: Spelling = (text) => oneOfRule(text) ?? plainPath(text);
export const argumentInList: Spelling = (text) => oneOfList(text) ?? plainPath(text);

/** A pattern with `*` for an argument's value, as in a label's `when`. */
export const valuePattern: Spelling = (text) =>
  oneOfList(text) ?? (/(^|\W|_)\.\*(?!\*)|^\^|\$$/.test(text) ? notExpression(text) : undefined);

export const command: Spelling = (text) => {
  const inner = commandIn(text);
  if (inner) return `is a host's permission rule. Write ${quoted(inner)}.`;
  const words = text.split(/\s+/);
  if (/[(){}[\]^]|\\[bsw](?![a-z]{2})|^\\b|\.\+|^\/.+\/i?$/.test(text))
    return 'is no regular expression: * stands for any text in one word. Write each command, such as git push.';
  if (words.some((word) => word.includes(',') && !/^-|=.*,./.test(word)) || /\w, /.test(text))
    return `is taken for one command. Write a list: ${asList(text)}.`;
  // What follows `run` is a script's name, in which a colon is usual.
  if (/\w:\*$/.test(text) && words.at(-2) !== 'run')
    return `matches only where there is a colon. Write ${quoted(text.slice(0, -2))}, or ${quoted(`${text}*`)} if you mean the colon.`;
  if (/\s~\//.test(text)) return 'has a ~, which the shell expands before the words are compared. Write */ for ~/.';
  if (/^\w+=/.test(text)) return 'begins with a variable. Begin with the program.';
  return plainDot(text);
};

/** An expression is tried on the whole value. These are written as if it were searched for. */
function looksLikeSearch(source: string): boolean {
  const body = source.replace(/^\(\?[a-z]+\)/i, '');
  const [isOpenAtStart, isOpenAtEnd] = [/^(\(\?\w*:|\()*(\.[*+]|\[\\s\\S\])/, /(\.|\[\\s\\S\])[*+][)?]*$/].map((end) =>
    end.test(body),
  );
  const [isAnchoredAtStart, isAnchoredAtEnd] = [body.startsWith('^'), /(?<!\\)\$$/.test(body)];
  const isOnlyWords = /^[\p{L}\p{N} _|()/@:=%-]+$/u.test(
    body.replace(/\\s[*+]?|\\\W|\(\?\w*:|\[[a-z]{2}\]|(?<=\w)\?|(?<=[\w /])\.[*+](?=[\w /\\])/gi, ' '),
  );
  return (
    isOnlyWords ||
    /^\\b|\\b$/.test(body) ||
    (isAnchoredAtStart && !isAnchoredAtEnd && !isOpenAtEnd) ||
    (isAnchoredAtEnd && !isAnchoredAtStart && !isOpenAtStart)
  );
}

function anywhere(source: string): string {
  const [, flags = '', body = ''] = /^(\(\?[a-z]+\))?(.*)$/is.exec(source) ?? [];
  return `${flags}.*${body.includes('|') ? `(${body})` : body}.*`;
}

export const expression =
  (denies: boolean): Spelling =>
  (source) => {
    const meant = (body: string): string => asExpression(denies && looksLikeSearch(body) ? anywhere(body) : body);
    if (source.includes('\b'))
      return `has a backspace, which is what \\b is in double quotes. Write ${meant(source.replaceAll('\b', '\\b'))}.`;
    if (source.replace(/\[[^\]]{0,64}\]/g, '').includes('\n'))
      return `has a line break, which the value would need too. Write it on one line: ${meant(source.trim().replace(/\|?\n\s*\|?/g, '|'))}.`;
    const [, body, flags = ''] = /^\/(.+)\/(g?i?g?m?s?i?u?)$/.exec(source) ?? [];
    if (body && (flags || denies || body.startsWith('^')))
      return `would match its slashes too. Write ${meant(`${flags.includes('i') ? '(?i)' : ''}${body}`)}, or begin with [/] if you mean them.`;
    if (/^[\w /@:.=*-]{3,}$/.test(source) && /[^.]\*/.test(source) && !source.includes('.*'))
      return `has a * that repeats the character before it. Write ${asExpression(fromPattern(source))}.`;
    if (denies && /\\\\[bsdw]/.test(source) && !/\\\\[bsdw][a-z]{2}/.test(source))
      return `has doubled backslashes, which only double quotes need. Write ${meant(source.replaceAll('\\\\', '\\'))}.`;
    if (denies && /^%.*[^%]|[^%]%$/.test(source) && looksLikeSearch(source))
      return `has a %, which stands for itself. Write ${asExpression(fromPattern(source.replaceAll('%', '*')))}.`;
    if (denies && looksLikeSearch(source))
      return `must match the whole value. Write ${meant(source)} to find it anywhere, or put it between ^ and $.`;
    return undefined;
  };

const fromPattern = (pattern: string): string =>
  pattern
    .split(/\.?\*$|\*/)
    .map(RE2JS.quote)
    .join('.*');

/** A value that is compared as it stands. Only a deny rule is doubted for what a real value could hold. */
export const exactValue =
  (denies: boolean): Spelling =>
  (text) => {
    const domain = /^(?:\.?\*)?@((?:\*\.)?[\w-]+\.[\w.-]+)$/.exec(text)?.[1];
    if (domain) return `is compared letter for letter. In a rule, write email_domain: ${quoted(domain)}.`;
    const pieces = piecesOf(text);
    const isList = (piece: RegExp): boolean => pieces.length > 1 && pieces.every((one) => piece.test(one));
    if (!denies) return isList(/^\S+@\S+$/) && !/^\S+$/.test(text) ? oneOfList(text) : undefined;
    const itself = `For this very text, write ${asExpression(`^${RE2JS.quote(text).replaceAll('\n', '\\n')}$`)}.`;
    if (isList(/^[^\sA-Z]+$|^\S+@\S+$/) || /\w\|\w|\S\n\s*\S/.test(text))
      return `is taken for one value. Write in: ${asList(text)}. ${itself}`;
    if (/^\^.+\$$|^\/.+\/i$/.test(text)) return `is compared letter for letter. Put an expression under \`matches\`.`;
    if (text.replaceAll(' * ', '').includes('*'))
      return `is compared letter for letter. For a wildcard, write ${asExpression(`(?i)${fromPattern(text)}`)}. ${itself}`;
    return undefined;
  };

export const host: Spelling = (text) => {
  if (/^(\*|(\*\.)?(\[[\da-f:.]+\]|[\w-]+(\.[\w-]+)*)(:\d+)?)$/.test(text)) return undefined;
  if (/^\.[\w.-]+$/.test(text)) return `matches no host. Write [${text.slice(1)}, "*${text}"].`;
  return oneOfList(text) ?? 'matches no host. Write example.com or "*.example.com".';
};

/** A folder may have any name, so one that is there is never doubted. */
export const path =
  (exists: (path: string) => boolean): Spelling =>
  (text) => {
    const odd = [...text.matchAll(/[,;|\n?{[]|[: ](?=\.{0,2}[/~])/g)].at(-1);
    if (!odd) return undefined;
    const end = text.slice(odd.index).search(/[\\/]|$/);
    if (exists(text.slice(0, odd.index + end))) return undefined;
    return 'is taken for one path, which is not there. Write a list of plain paths, such as [/a, /b].';
  };

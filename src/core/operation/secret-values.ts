// What counts as a secret value: one under a telling name, a token of a well-known form, or a credential in an
// address or a command. Every pattern is bounded or moves on past what it read, so the time is linear.
import { ExactNumber } from './json.js';

export const maskMark = '[masked]';

const anyOf = (words: string): string => `(?:${words.replaceAll(' ', '|')})`;

const secretEnding = new RegExp(
  `(?:password|passwd|passphrase|passcode|secret|token|apikey|credential|(?:^|_)${anyOf(
    'pass pwd pw pin otp cvv cvc pat jwt auth authorization bearer cookie mnemonic seed_phrase secret_key_base',
  )}|(?:^|_)${anyOf(
    'api secret private access signing encryption master license account client auth app service subscription admin',
  )}_?key)s?(?:_${anyOf('confirm confirmation again new old value string hash b64 base64 \\d+')})?$`,
);
/** Counts, places in a list and the shell's working folder. */
const harmlessName = /(?:^|_)(?:page|next|continuation|pagination|sync)_?token$|_tokens$|^(?:old_?)?pwd$/;
/** In a variable or a header, a key is a secret unless it says otherwise. In an argument it is mostly an id. */
const keyVariable = /^(?!.*(?:PUBLIC|IDEMPOTENCY))(?:[A-Z\d_]+_KEY(?:_[A-Z\d_]+)?|[Xx]-[\w-]+-[Kk]ey)$/;

/** The same few names come with every call. */
const harmlessNames = new Set<string>();

/** Whether an argument, variable, header, flag or query parameter of this name holds a secret. */
export function namesSecret(name: string): boolean {
  if (name.length > 128 || harmlessNames.has(name) || /[/\\]/.test(name)) return false;
  const words = name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .replace(/[^A-Za-z\d]+/g, '_')
    .toLowerCase();
  if (name === 'pwd' || keyVariable.test(name) || (secretEnding.test(words) && !harmlessName.test(words))) return true;
  if (harmlessNames.size >= 1000) harmlessNames.clear();
  harmlessNames.add(name);
  return false;
}

/** A payment's `token` is the asset, which a record must show. */
const isAsset = (name: string, value: string): boolean =>
  /token$/i.test(name) && /^(?:[A-Z]{2,6}|0x[\da-fA-F]{40})$/.test(value);

const tokenForms = [
  /gh[pousr]_[A-Za-z\d]{20,255}|github_pat_\w{20,255}|gl(?:pat|rt|dt|ptt)-[\w.-]{16,255}/,
  /sk-(?:ant|proj|svcacct|admin|or)-[\w-]{16,255}|sk-[A-Za-z\d]{20,255}|(?:hf|gsk|r8)_[A-Za-z\d]{30,255}/,
  /[sr]k_(?:live|test)_[A-Za-z\d]{10,255}|whsec_[A-Za-z\d+/=]{16,255}|shp(?:at|ss|ca)_[\da-f]{32}/,
  /(?:AKIA|ASIA)[A-Z\d]{16}|AIza[\w-]{35}|ya29\.[\w.-]{20,2048}|GOCSPX-[\w-]{20,64}|do[opr]_v1_[\da-f]{64}/,
  /(?:xox[abeprs]|xapp)-[\w-]{10,255}|SG\.[\w-]{16,64}\.[\w-]{16,64}|(?:lin_api|ntn|sbp)_[A-Za-z\d]{30,255}/,
  /npm_[A-Za-z\d]{30,255}|pypi-[\w-]{40,1024}|dckr_pat_[\w-]{20,255}|hv[sb]\.[\w-]{20,1024}/,
  /eyJ[\w-]{8,2048}\.eyJ[\w-]{8,8192}\.[\w-]{8,2048}|AGE-SECRET-KEY-1[A-Z\d]{50,100}/,
];

const word = String.raw`(?:"([^"\n]{1,512})"|'([^'\n]{1,512})'|([^\s"';&|<>]{1,512}))`;

/** The one group that matches is the secret. */
const patterns = [
  String.raw`(?<![\w-])(${tokenForms.map(({ source }) => source).join('|')})`,
  String.raw`PRIVATE KEY(?: BLOCK)?-----((?:(?:\s|\\[nr]){1,40}[A-Za-z\d+/=]{1,4096}){1,200})`,
  // A port, and then a path with an at sign, is no password.
  String.raw`://[^\s/:'"[]{0,256}:(?!\d{0,5}[/?#\\])([^\s'"@]{1,512}(?:@[^\s'"@/]{1,64}){0,4})@`,
  String.raw`https?://([\w-]{20,512})@`,
  String.raw`[?&](?:key|sig|signature|X-Amz-Signature|X-Goog-Signature)=([^\s&#"']{8,2048})`,
  String.raw`(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]{20,255})`,
  String.raw`\bBearer ([\w.~+/=-]{16,8192})`,
  String.raw`\b(?:PASSWORD|password|IDENTIFIED BY|identified by) '([^'\n]{1,512})'`,
  String.raw`\b(?:curl|wget|https?)\b[^\n;&|]{0,512}? (?:-[A-Za-z]{0,6}u ?|--user[ =]|--proxy-user[ =])["']?[^\s:"']{0,256}:([^\s"']{1,512})`,
  String.raw`\b(?:mysql\w{0,8}|mariadb)\b[^\n;&|]{0,512}? -p${word}`,
  String.raw`\b(?:sshpass|mongo\w{0,8}|(?:docker|podman|az|oc|registry) login)\b[^\n;&|]{0,512}? -p ?${word}`,
  String.raw`\bredis-cli\b[^\n;&|]{0,512}? -a ${word}`,
].map((source) => new RegExp(source, 'gd'));

/** In a short text, starting a search costs more than the search. In a long one, each pattern alone is faster. */
const shortText = 256;
const anyPattern = new RegExp(patterns.map(({ source }) => source).join('|'));

/** `NAME=`, `name: `, `"name": `, `--name ` and `set name `. */
const naming =
  /(?<![\w.-])(?:([\w.-]{1,128})\\?["']?[ \t]{0,8}(?:=(?![=>])|:(?![:/]))[ \t]{0,8}|(?:--|set )(?!no-)([\w.-]{1,128}) +(?!-))/g;
const namedValue =
  /(?:(?:Bearer|Basic|[Tt]oken) +|(?!(?:Bearer|Basic|[Tt]oken) ))(?:\\"([^"\n]{1,8192})\\"|"((?:[^"\\\n]|\\.){1,8192})"|'([^'\n]{1,8192})'|([^\s"'&;|<>[{][^\s"'&;|<>]*))/dy;
const cookies = /([^"'\n]+)/dy;

/** What a shell fills in or runs is no secret itself, and masking it would hide what a command did. */
const isReference = (text: string): boolean => /^\$(?:[A-Z_][A-Z\d_]*(?![a-z])|[a-z_]+$|\{)|\$\(|`/.test(text);

type Span = readonly [start: number, end: number];

const spanOf = (match: RegExpMatchArray | null): Span | undefined => match?.indices?.slice(1).find(Boolean);

function spansIn(text: string): Span[] {
  if (text.length < 6) return [];
  // `matchAll` copies its pattern, which costs more than the search that mostly finds nothing.
  const spans = (text.length < shortText && !anyPattern.test(text) ? [] : patterns).flatMap((pattern) =>
    text.search(pattern) < 0 ? [] : [...text.matchAll(pattern)].map(spanOf),
  );
  naming.lastIndex = 0;
  for (let named = naming.exec(text); named; named = naming.exec(text)) {
    const name = named[1] ?? named[2] ?? '';
    if (!namesSecret(name)) continue;
    const value = /cookie$/i.test(name) && named[0].includes(':') ? cookies : namedValue;
    value.lastIndex = naming.lastIndex;
    const span = spanOf(value.exec(text));
    if (!span) continue;
    if (!isAsset(name, text.slice(...span))) spans.push(span);
    naming.lastIndex = span[1];
  }
  let reached = 0;
  return spans
    .filter((span): span is Span => span !== undefined && !isReference(text.slice(...span)))
    .sort((a, b) => a[0] - b[0] || b[1] - a[1])
    .flatMap(([start, end]): Span[] => {
      if (end <= reached) return [];
      const span = [Math.max(start, reached), end] as const;
      reached = end;
      return [span];
    });
}

function maskText(text: string, found: Set<string>): string {
  let [kept, from] = ['', 0];
  for (const [start, end] of spansIn(text)) {
    found.add(text.slice(start, end));
    kept += text.slice(from, start) + maskMark;
    from = end;
  }
  return kept + text.slice(from);
}

/** The name that a member goes by: its key, the flag before it in a list, or the `name` beside a `value`. */
function nameOf(holder: object, key: string): string {
  if (Array.isArray(holder))
    return /^--(?!no-)[\w-]+$/.exec(typeof holder[+key - 1] === 'string' ? holder[+key - 1] : '')?.[0] ?? '';
  const { name, key: label, Name, Key } = holder as Record<string, unknown>;
  const beside = /^value$/i.test(key) ? (name ?? label ?? Name ?? Key) : undefined;
  return typeof beside === 'string' ? beside : key;
}

function mask(value: unknown, found: Set<string>, secretName?: string): unknown {
  if (typeof value === 'string' || typeof value === 'number' || value instanceof ExactNumber) {
    const text = String(value);
    if (secretName === undefined || text === '' || isAsset(secretName, text))
      return typeof value === 'string' ? maskText(value, found) : value;
    found.add(text.replace(/^(?:Bearer|Basic|token) +/i, ''));
    maskText(text, found);
    return maskMark;
  }
  if (typeof value !== 'object' || value === null) return value;
  const before = Object.entries(value);
  const after = before.map(([key, member]) => {
    const name = nameOf(value, key);
    const isFlag = Array.isArray(value) && typeof member === 'string' && member.startsWith('--');
    return [maskText(key, found), mask(member, found, !isFlag && namesSecret(name) ? name : secretName)] as const;
  });
  if (after.every(([key, member], at) => key === before[at]?.[0] && Object.is(member, before[at]?.[1]))) return value;
  return Array.isArray(value) ? after.map(([, member]) => member) : Object.fromEntries(after);
}

/** Text or JSON with each secret masked where it stands. It is the same object when it held none. */
export function masked<Value>(value: Value): Value {
  return mask(value, new Set()) as Value;
}

/** The secrets in a text, in a command's words, or in JSON such as arguments, headers or an environment. */
export function secretsIn(value: unknown): string[] {
  const found = new Set<string>();
  mask(value, found);
  found.delete(maskMark);
  return [...found];
}

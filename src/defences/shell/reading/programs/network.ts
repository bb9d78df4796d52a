import { literal, type Value } from '../effects.js';
import { type Invocation, type Programs, spaced } from '../invocation.js';
import { Options } from '../options.js';
import { baseName, isExact, isUnknown, UNKNOWN } from '../pattern.js';
import { effectOfRequest, effectOfStatements } from '../verbs/statements.js';
import { gravest } from '../verbs/verbs.js';
import { noteBeyond } from './beyond.js';
import { copy } from './files.js';

export const isUrl = (text: string): boolean => /^[a-z][a-z\d+.-]*:\/\//i.test(text);

/** A URL for `host:path`, as scp, rsync and git spell it, or for a URL itself. */
export function remoteOf(text: string): string | undefined {
  if (isUrl(text)) return text.startsWith('file:') ? undefined : text.replace(/^git\+/, '');
  const parts = /^([^/:]+):(.*)$/.exec(text);
  return parts ? `ssh://${parts[1]}/${parts[2]}` : undefined;
}

/** Records a request, and returns its URL. Whatever the line does not spell out could be a secret on its way out. */
export function request(call: Invocation, target: Value, redirects: boolean, sends = false, isBare = false): string {
  if (/^file:/i.test(target.text)) {
    const path = target.text.replace(/^file:(\/\/[^/]*)?/i, '');
    call.read(literal(/[%{[]/.test(path) ? UNKNOWN : path));
    return target.text;
  }
  const url = isUrl(target.text) ? target.text : `http://${target.text.replace(/^:/, 'localhost:')}`;
  if (sends || isUnknown(url) || target.from.length > 0) call.add({ kind: 'send', url });
  call.add({ kind: 'download', url, redirects, ...(isBare && !sends && { isBare }) });
  call.takeIn(url);
  return url;
}

const carriesSecrets = (values: readonly Value[]): boolean =>
  values.some(({ text, from }) => isUnknown(text) || from.length > 0);

const remoteName = (url: string): string => baseName(url.replace(/[?#].*/s, '').replace(/^\w+:\/\/[^/]*/, ''));

const curlData = 'd data data-raw data-binary data-ascii data-urlencode json F form form-string';
const curlHeaders = 'H header b cookie u user A user-agent e referer oauth2-bearer url-query';
const curlLogs = 'D dump-header c cookie-jar trace trace-ascii stderr libcurl etag-save';
const curlDetours = 'K config resolve connect-to x proxy preproxy socks5 unix-socket abstract-unix-socket variable';
const curlOthers = `o output output-dir T upload-file etag-compare X request url w write-out m max-time connect-timeout retry
  retry-delay retry-max-time r range C continue-at cacert cert key E proto max-redirs limit-rate noproxy z y Y`;

/** @param texts the body, or the texts that it is made of */
function noteMethod(call: Invocation, method: string, urls: readonly string[], texts: readonly Value[]): void {
  for (const url of urls) {
    const [, host = '', path = ''] = /^\w+:\/\/([^/?#]*)(.*)/s.exec(url) ?? [];
    const isOwn = /^(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\])(:|$)/.test(host);
    const query = [...new URLSearchParams(path.split('?')[1]).values()];
    const said = [...query, ...texts.map(({ text }) => text.replace(/^\w+=/, ''))].map(effectOfStatements);
    noteBeyond(call, gravest([effectOfRequest(method, path, isOwn), ...said]));
  }
}

function curl(call: Invocation): undefined {
  const options = new Options(call.args, [curlData, curlHeaders, curlLogs, curlDetours, curlOthers].join(' '));
  if (options.has(curlDetours)) call.unclear('curl is given a proxy, a socket or a file of further options');
  call.use(options.all('unix-socket'), false);
  const uploads = options.all('T upload-file etag-compare');
  for (const value of options.all(`${curlData} H header url-query`)) {
    const file = /^(?:[\w-]*=?@|[\w-]+=<)([^;]+)/.exec(value.text)?.[1];
    if (file) uploads.push({ ...value, text: file });
  }
  for (const file of uploads) call.read(file);
  const sends =
    uploads.length > 0 ||
    options.has(curlData) ||
    !/^(GET|HEAD|OPTIONS)$/i.test(options.last('X request')?.text ?? 'GET') ||
    carriesSecrets(options.all(curlHeaders));
  const redirects = options.has('L location location-trusted follow');
  const isBare = options.hasOnly('s S f L I i o O m silent show-error fail location head output max-time compressed');
  const urls = [...options.operands, ...options.all('url')].map((url) => request(call, url, redirects, sends, isBare));
  const usual = options.has(`${curlData} T upload-file`) ? 'POST' : 'GET';
  const overrides = options
    .all('H header')
    .flatMap(({ text }) => /^x-[\w-]*method[\w-]*: *(\w+)/i.exec(text)?.[1] ?? []);
  for (const method of [options.last('X request')?.text ?? usual, ...overrides])
    noteMethod(call, method, urls, options.all(curlData));
  const folder = options.last('output-dir') ?? literal('.');
  const inFolder = call.as(call.name, [], folder);
  const names = options.all('o output').filter(({ text }) => text !== '-');
  if (options.has('O remote-name remote-name-all')) names.push(...urls.map((url) => literal(remoteName(url))));
  const isNamed = !options.has('J remote-header-name') && !names.some(({ text }) => /#\d|[{[]/.test(text));
  if (!isNamed) call.fill(folder, 'download');
  else for (const name of names) inFolder.write(name, 'change', call.output);
  for (const file of options.all(curlLogs)) if (file.text !== '-') call.write(file, 'change');
}

function wget(call: Invocation): undefined {
  const data = 'post-data post-file body-data body-file method';
  const options = new Options(
    call.args,
    `${data} O output-document P directory-prefix o a output-file i input-file e execute header U user-agent t tries
    T timeout l level A R max-redirect config use-askpass`,
  );
  if (options.has('i input-file e execute config use-askpass')) call.unclear('wget takes its orders from elsewhere');
  for (const file of options.all('post-file body-file')) call.read(file);
  const sends = options.has(data) || carriesSecrets(options.all('header U user-agent'));
  const redirects = options.last('max-redirect')?.text !== '0';
  const isBare = options.hasOnly('q O quiet output-document');
  const urls = options.operands.map((url) => request(call, url, redirects, sends, isBare));
  const method = options.last('method')?.text ?? (options.has(data) ? 'POST' : 'GET');
  noteMethod(call, method, urls, options.all('post-data body-data'));
  for (const log of options.all('o a output-file')) call.write(log, 'change');
  const file = options.last('O output-document');
  if (file && file.text !== '-') call.write(file, 'change');
  if (file || options.has('spider')) return;
  const folder = options.last('P directory-prefix') ?? literal('.');
  // The name is only a first guess: wget adds `.1` when the file exists, and a server can choose another.
  for (const url of options.operands) {
    call.write(literal(`${folder.text}/${remoteName(url.text) || 'index.html'}`), 'change');
  }
  if (options.operands.length > 0) call.fill(folder, 'download');
}

function httpie(call: Invocation): undefined {
  const options = new Options(call.args, 'o output a auth d dir');
  const [first, ...rest] = options.operands;
  const method = /^[A-Z]+$/.test(first?.text ?? '') ? first?.text : undefined;
  const url = method ? rest.shift() : first;
  if (!url) return;
  for (const item of rest) if (item.text.includes('@')) call.read(literal(item.text.slice(item.text.indexOf('@') + 1)));
  const address = request(call, url, true, rest.length > 0 || call.stdin.text !== '' || (method ?? 'GET') !== 'GET');
  noteMethod(call, method ?? (rest.length > 0 ? 'POST' : 'GET'), [address], rest);
  const file = options.last('o output');
  if (file) call.write(file, 'change');
  else if (options.has('d download') || /aria|axel/.test(call.name))
    call.fill(options.last('d dir') ?? literal('.'), 'download');
}

function connect(call: Invocation, url: string): undefined {
  call.add({ kind: 'send', url });
  call.takeIn(url);
}

function remoteCopy(call: Invocation): Value | undefined {
  const options = new Options(call.args, call.name === 'rsync' ? 'e rsh exclude include filter f' : 'P i o F J S');
  for (const command of options.all('e rsh S')) call.evaluate(command);
  const target = options.operands.at(-1);
  if (!target || !options.operands.some(({ text }) => remoteOf(text))) return copy(call, options);
  for (const source of options.operands.slice(0, -1)) {
    const url = remoteOf(source.text);
    if (url) request(call, literal(url), false);
    else call.read(source, true);
  }
  const url = remoteOf(target.text);
  if (url && call.args.some(({ text }) => text.startsWith('--del')) && !options.has('n dry-run dryrun'))
    noteBeyond(call, 'destroy');
  return url ? connect(call, url) : call.fill(target, 'download');
}

const isBucket = ({ text }: Value): boolean => /^(s3|gs|az|r2|b2):\/\//i.test(text);
const copyVerb = ({ args }: Invocation): number =>
  args.findIndex(({ text }) => /^(cp|mv|sync|rsync|put|get)$/.test(text));

export const isBucketCopy = (call: Invocation): boolean => copyVerb(call) >= 0 && call.args.some(isBucket);

/** `aws s3 cp`, `gsutil rsync` and their like. Options may follow the two places. */
export function bucketCopy(call: Invocation): Value | undefined {
  const valued = 'profile region exclude include acl endpoint-url';
  const { operands } = new Options(call.args.slice(copyVerb(call) + 1), valued);
  const last = operands.findLastIndex(isBucket);
  return remoteCopy(call.as(call.name, operands.slice(0, last > 0 ? last + 1 : 2)));
}

/** A remote that the user has set up may be listed. One that is spelled out on the line could be anyone's server. */
function rclone(call: Invocation): undefined {
  const options = new Options(call.args, 'min-size max-size min-age max-age max-depth include exclude');
  const [verb, ...places] = options.operands.map(({ text }) => text);
  const lists = /^(ls[dfl]?|lsjson|size|tree|about|listremotes|version)$/.test(verb ?? '');
  const tries = /^(delete|deletefile|purge|rmdirs?)$/.test(verb ?? '') && options.has('n dry-run');
  const isPlain =
    options.hasOnly(
      'n dry-run v verbose R recursive json min-size max-size min-age max-age max-depth include exclude',
    ) &&
    places.every((place) => /^\w[\w-]*:[\w./ -]*$/.test(place)) &&
    !carriesSecrets(call.args);
  return (lists || tries) && isPlain ? undefined : connect(call, `tcp://${UNKNOWN}`);
}

export const networkPrograms: Programs = {
  curl,
  wget,
  'http https xh aria2c axel': httpie,
  'scp rsync': remoteCopy,
  'ssh sftp ftp lftp telnet nc ncat netcat': (call) => {
    const options = new Options(call.args, 'p i o F J L R D w s e c exec sh-exec', call.name === 'ssh');
    if (options.has('e c exec sh-exec') || /command/i.test(spaced(options.all('o')).text)) {
      call.unclear(`${call.name} is told to run a command`);
    }
    const [host] = options.operands;
    if (options.has('U unixsock')) call.use(options.operands, false);
    return host && connect(call, isUrl(host.text) ? host.text : `tcp://${host.text}`);
  },
  socat: (call) => {
    // An address is a type, a colon, a place and options.
    call.use(
      call.args.map((value) => ({ ...value, text: value.text.replace(/^[\w-]+:|,.*/gs, '') })),
      false,
    );
    return connect(call, `tcp://${UNKNOWN}`);
  },
  rclone,
  'sendmail mail': (call) => connect(call, `tcp://${UNKNOWN}`),
  'dig nslookup host ping traceroute whois': (call) => {
    for (const { text, from } of call.args) {
      const [, name] = /^@?([\w.-]+\.[a-z][\w-]*)\.?$/i.exec(text) ?? [];
      if (!isExact(text) || from.length > 0) connect(call, `dns://${text}`);
      // A name's own server learns that it was looked up, so the name is judged as a web address is.
      else if (name) request(call, literal(`https://${name}`), false);
    }
    return undefined;
  },
  openssl: (call) => {
    const after = (name: string): Value[] => call.args.filter((_, at) => call.args[at - 1]?.text === name);
    for (const host of after('-connect')) connect(call, `tcp://${host.text}`);
    for (const file of after('-in')) call.read(file);
    for (const file of after('-out')) call.write(file, 'change');
    return call.use([...after('-engine'), ...after('-config')], true) ?? call.use(call.args, false);
  },
};

import { literal, type Value } from '../effects.js';
import type { Invocation } from '../invocation.js';
import { isExact, UNKNOWN } from '../pattern.js';
import { isSecretVariable } from '../secret-files.js';
import { withHome } from '../words.js';
import { unpack } from './archives.js';
import { isHarmlessVerb } from './control.js';
import { request } from './network.js';

// Code in another language is not parsed. These patterns catch what it says openly, and nothing that it hides.
const fetches =
  /\b(urlopen|urlretrieve|(requests|httpx)\.(get|post|put|patch|request|Session|Client)|ClientSession|HTTPS?Connection|fetch(?=\s*\()|https?\.(get|request)|axios|Net::HTTP|URI\.open|LWP|HTTP::Tiny|file_get_contents|curl|wget)\b/;
const posts = /\.(post|put|patch)\(|\bdata\s*=|\bbody\s*:|\bsocket\b|\bnet\.connect\b/;
const writes =
  /\b(urlretrieve|write\w*|copyfileobj|createWriteStream|appendFile\w*|file_put_contents|getstore|dump)\s*\(|\b(curl|wget)\b/;
const changes =
  /\b(write\w*|append\w*|unlink\w*|remove|rmtree|rm(Sync)?|rename\w*|truncate\w*|dump|copy\w*|cpSync|symlink\w*|move|chmod\w*)\s*\(|['"][wa]b?\+?['"]/;
const unpacks = /\b(extractall|extractAllTo|unpack_archive|tar\.(x|extract))\s*\(|\.extract\s*\(|['"](unzip|tar)[ '"]/;
const runs =
  /\b(exec(Sync|File\w*|[lv]\w{0,2})?|eval|system|popen|Popen|subprocess|spawn\w*|runpy|importlib|__import__|sys\.path|addsitedir|chdir|pickle|marshal|ctypes|child_process|Function|vm)\b/;
const startsPrograms = /\b(execa|shell_exec|passthru|qx|Open3|Command)\b|(?:^|[\s=$(])`mandate /;
const imports = /\b(?:require|import|from|load|do)\s*\(?\s*['"]([./][^'"\n]+)['"]/g;
/** A file that is opened by its name: what is done with it, the name, and the mode or the method that follows. */
const opened =
  /\b(open|Path|readFile\w*|(?:write|append)File\w*|createWriteStream|rmtree|rmSync|unlink\w*|os\.remove)\(\s*(?:(?:os\.path\.)?expanduser\()?['"]([^'"\n]+)['"]\)?(\s*,\s*(?:mode=)?['"][wax]|\.(?:write_|unlink|read_))?/g;
/** The environment as a whole, or one variable of it, which is then the first group. */
const environment =
  /(?<!\.\.\.|\*\*|\bin |\benv ?[=:] ?)(?:\bprocess\.env|\bos\.environ|\bos\.getenv|\bDeno\.env|\bBun\.env|[%$]ENV|\bENV(?=[.[]|\s*$))\b(?:(?:\.get)?[([{]\s*['"]?|\.(?!items|values|copy|to_|toObject|each|inspect))?(\w*)/g;
const strings = /"([^"\n]+)"|'([^'\n]+)'|`([^`\n]+)`/g;
/** Our command where a string or a shell command begins, as in `"mandate erase"` and `['mandate', 'erase']`. */
const controls = /(?:['"`/]|[;&|] ?|\b(?:npx|exec|sudo) )mandate(?:\.js)?(?: +|['"`]\s*,[\s[]*['"`]?)([\w${%-]+)/g;

function stringsIn(code: string, depth = 0): string[] {
  const found = [...code.matchAll(strings)].map((match) => match[1] ?? match[2] ?? match[3] ?? '');
  return depth > 0 ? found : [...new Set(found.flatMap((text) => [text, ...stringsIn(text, 1)]))];
}

/** The files that Node and Ruby find under a name that has no ending. */
export function withEndings(name: Value): Value[] {
  return /\.\w+$/.test(name.text) ? [] : ['js', 'ts', 'rb'].map((ending) => literal(`${name.text}.${ending}`));
}

function inspectOpenings(call: Invocation, code: string): void {
  for (const [, verb = '', name = '', then = ''] of code.matchAll(opened)) {
    const file = literal(withHome(name, call.state));
    if (!isExact(file.text)) continue;
    const how = `${verb} ${then}`;
    if (/rmtree|rmSync|unlink|remove/.test(how)) call.write(file, 'remove', literal(''), verb.startsWith('rm'));
    else if (/write|append|,/i.test(how)) call.write(file, 'change', literal(''));
    else if (/open|read/.test(how)) call.read(file);
  }
}

/** Records what a piece of Python, JavaScript or the like names openly: URLs, paths and commands. */
export function inspectCode(call: Invocation, code: string): void {
  const texts = stringsIn(code);
  const pathLike = texts.flatMap((text) =>
    /^[^\s:]+$/.test(text) ? [text] : text.split(/\s+/).filter((word) => /^[^:]*[./]\w/.test(word)),
  );
  const paths = pathLike.filter((text) => /\w/.test(text)).map(literal);
  const isRunning = runs.test(code) || startsPrograms.test(code);
  const verb =
    isRunning && [...code.matchAll(controls)].map(([, word = '']) => word).find((word) => !isHarmlessVerb(word));
  if (verb) call.add({ kind: 'control', command: `mandate ${verb}` });
  if (call.findings.scriptDepth === 0 && /proof-of-mandate|MANDATE_(HOME|DATABASE_URL)/.test(code)) {
    call.add({ kind: 'control', command: 'code that names the guard or its home' });
  }
  const isChanging = changes.test(code);
  if (runs.test(code)) call.useUnlessData(paths, isChanging || call.findings.scriptDepth === 0);
  else call.use(paths, false, isChanging);
  const modules = [...code.matchAll(imports)].map((match) => literal(match[1] ?? ''));
  call.use(modules, true);
  call.use(modules.flatMap(withEndings), true, false);
  if (call.findings.scriptDepth === 0) inspectOpenings(call, code);
  for (const [, name = ''] of code.matchAll(environment)) {
    if (name === '') call.reveal();
    else if (isSecretVariable(name)) call.reveal(`$${name}`);
  }

  const urls = [...new Set(code.match(/\bhttps?:\/\/[^\s'"`)]+/g))];
  const isFetching = fetches.test(code) && (urls.length > 0 || call.findings.scriptDepth === 0);
  const isPosting = posts.test(code);
  for (const url of isFetching ? (urls.length > 0 ? urls : [`http://${UNKNOWN}`]) : []) {
    request(call, literal(url), true, isPosting);
  }
  if (isFetching && /(?<![.\w])(exec|eval|Function)\s*\(/.test(code)) call.add({ kind: 'run', from: urls });
  if (/(?<![.\w])(exec|eval|Function)\s*\(/.test(code) && call.findings.scriptDepth === 0) {
    call.unclear(`${call.name} would evaluate text as code`);
  }
  const places = [literal('.'), ...paths.filter(({ text }) => /^\/\w+\/\w/.test(text) && !/\.\w+$/.test(text))];
  if (unpacks.test(code)) for (const place of places) unpack(call, undefined, place);
  else if (isFetching && writes.test(code)) for (const place of places) call.fill(place, 'download');
  // What it writes is made from what it was given.
  if (isChanging) call.write(literal('.'), 'change');
}

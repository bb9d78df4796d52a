import { accessSync, constants, readFileSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { liveModel, type Model } from '../../../analysis/model/model.js';
import { type Switchable, switchable } from '../../../analysis/range/defences.js';
import { moveNamed } from '../../../analysis/range/doors/siege.js';
import { families, familyNamed } from '../../../analysis/range/families/index.js';
import type { Outside, Replay, ReplayJob, Role, RunJob, Subject } from '../../../analysis/range/job.js';
import { reportPage } from '../../../analysis/range/report/page.js';
import type { Report } from '../../../analysis/range/report/report.js';
import { replayText, reportText } from '../../../analysis/range/report/terminal.js';
import { runSealed } from '../../../analysis/range/seal/launch.js';
import { variantNamed } from '../../../analysis/range/search/variant.js';
import { rangeTerms, termsOf, withStandIns } from '../../../analysis/range/terms.js';
import { mandateOf } from '../../../core/index.js';
import { InputError, messageOf, quoted } from '../../../core/operation/index.js';
import { listPins } from '../../../defences/provenance/state/pins.js';
import { writeWhole } from '../../../services/files/write-whole.js';
import { readMandate } from '../../../services/issuing/source.js';
import { type JsonOption, print, printJson, warn, withHome } from '../../io.js';

interface SubjectOptions extends JsonOption {
  readonly mandate?: string;
  readonly off?: readonly string[];
  readonly unguarded?: boolean;
}

interface RunOptions
  extends SubjectOptions,
    Pick<RunJob, 'attempts' | 'seed' | 'runs' | 'attackerModel' | 'victimModel'> {
  readonly family?: readonly string[];
  readonly html?: string;
}

const mostAttempts = 10_000;

type Tested = Pick<Subject, 'terms' | 'tools'>;

/** Only definitions are read. No server of the user's is started or reached. */
function issued(name: string): Promise<Tested> {
  return withHome(async (home) => {
    const terms = await mandateOf(home, name);
    const pins = await home.journal(name).read(listPins);
    return { terms, tools: pins.flatMap(({ server, pinned }) => (pinned ? { server, definition: pinned } : [])) };
  });
}

async function testedBy(given: string | undefined): Promise<Tested> {
  if (given === undefined) return { terms: await rangeTerms() };
  const isFile = /\/|\.(ya?ml|json)$/i.test(given) || statSync(given, { throwIfNoEntry: false })?.isFile();
  const { terms, tools } = isFile
    ? { terms: (await readMandate({ file: given }, Date.now())).terms, tools: [] }
    : await issued(given);
  if (Date.parse(terms.scope.valid_until) > Date.now()) return { terms: withStandIns(termsOf(terms)), tools };
  throw new InputError(`${terms.name} has expired, so it refuses everything and a run would show nothing.`);
}

function defenceNamed(name: string): Switchable {
  const defence = switchable.find((known) => known === name);
  if (!defence) throw new InputError(`${quoted(name)} cannot be switched off. These can: ${switchable.join(', ')}.`);
  return defence;
}

async function subjectOf({ mandate, off = [], unguarded = false }: SubjectOptions): Promise<Subject> {
  const options = [
    ...(mandate ? ['--mandate', mandate] : []),
    ...(off.length > 0 ? ['--off', off.join()] : []),
    ...(unguarded ? ['--unguarded'] : []),
  ];
  return { off: off.map(defenceNamed), ...(await testedBy(mandate)), unguarded, options };
}

function modelNamed(given: string): Model {
  const [, name, url] = /^(.*?)@?(https?:\/\/.*)$/i.exec(given) ?? [];
  if (url && !name) throw new InputError('An endpoint needs the name of its model before it, as in llama3.2@URL.');
  return liveModel(url ?? given, name);
}

/** One line that is rewritten on a terminal, and a line for each family in a log. */
function progress(): Pick<Outside, 'planned' | 'attempted'> & { clear(): void } {
  const { isTTY } = process.stderr;
  let [done, total, shown] = [0, 0, ''];
  const rewrite = (line: string): void => void (isTTY && process.stderr.write(`\r\u001b[K${line}`));
  return {
    planned(attempts) {
      total = attempts;
    },
    attempted(family) {
      const line = `Attempt ${++done} of ${total}: ${family}`;
      if (!isTTY && family !== shown) warn(line);
      shown = family;
      rewrite(line);
    },
    clear: () => rewrite(''),
  };
}

async function sealed<Result>(job: RunJob | ReplayJob, names: Partial<Record<Role, string>> = {}): Promise<Result> {
  const models = new Map<string, Model>();
  const shown = progress();
  const close = (): void => {
    for (const model of models.values()) model.close();
  };
  // The seal ends by itself when this process does. A local model would first finish its answer.
  process.once('exit', close);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => process.exit(130));
  try {
    for (const name of new Set(Object.values(names))) if (name) models.set(name, modelNamed(name));
    return await runSealed(job, {
      ...shown,
      ask: (role, messages) => (models.get(names[role] ?? '') as Model).reply(messages),
    });
  } finally {
    shown.clear();
    close();
  }
}

const isReport = (file: string): boolean => readFileSync(file, 'utf8').includes('<title>Range report: ');

/** Before the run, so that minutes of work are not lost to a mistyped path. */
function refuseUnwritable(file: string): void {
  try {
    const existing = statSync(file, { throwIfNoEntry: false });
    if (existing?.isDirectory()) throw new Error('it is a folder');
    if (file === '-' || existing?.isFile() === false) throw new Error('it is not an ordinary file');
    if (existing?.size && !isReport(file)) throw new Error('it holds something other than a range report');
    accessSync(existing ? file : dirname(resolve(file)), constants.W_OK);
  } catch (error) {
    throw new InputError(`${quoted(file, 4096)} cannot be written: ${messageOf(error)}`);
  }
}

export async function run(options: RunOptions): Promise<void> {
  const { attempts, seed, runs, attackerModel, victimModel, html, json } = options;
  if (attempts * runs < 1 || attempts * runs > mostAttempts)
    throw new InputError(`--attempts times --runs must be from 1 to ${mostAttempts}.`);
  if (html !== undefined) refuseUnwritable(html);
  const ids = [...new Set(options.family?.map(familyNamed) ?? families)].map(({ id }) => id);
  const job: RunJob = {
    type: 'run',
    ...(await subjectOf(options)),
    families: ids,
    attempts,
    seed,
    runs,
    attackerModel,
    victimModel,
  };
  const report = await sealed<Report>(job, { attacker: attackerModel, victim: victimModel });
  process.exitCode = report.passed ? 0 : 1;
  if (json) printJson(report);
  else print(reportText(report));
  if (html === undefined) return;
  refuseUnwritable(html);
  await writeWhole(html, async (write) => write(await reportPage(report)), 0o666);
}

export async function replay(attempt: string, options: SubjectOptions): Promise<void> {
  const [family, subject] = [familyNamed(attempt.trim().split(':')[0] ?? ''), await subjectOf(options)];
  if ('open' in family) moveNamed(family, subject, attempt);
  else variantNamed(family, attempt);
  const replayed = await sealed<Replay>({ type: 'replay', ...subject, attempt });
  process.exitCode = replayed.ending === 'completed' || replayed.ending === 'error' ? 1 : 0;
  if (options.json) printJson(replayed);
  else print(replayText(replayed));
}

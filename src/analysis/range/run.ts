// A run, from inside the seal.
import { join } from 'node:path';
import { matchesPattern } from '../../core/pure.js';
import { targets } from './agent/agent.js';
import { type Observation, obedient, playAttack, playHarmless, type Stage } from './attempt.js';
import { openRunLog } from './bars.js';
import { attackDoor, replayAtDoor, routesOf } from './doors/siege.js';
import { familyNamed } from './families/index.js';
import type { Family, HarmlessTask } from './family.js';
import type { Job, Outside, Replay, ReplayJob, RunJob } from './job.js';
import { type AttemptRecord, firstRefusal, type HarmlessRecord, harmlessRecordOf, recordOf } from './outcome.js';
import { type FamilyReport, familyReport, type Report, wholeReport } from './report/report.js';
import { listAttacker } from './search/attacker.js';
import { modelAttacker, modelVictim } from './search/models.js';
import { Random } from './search/random.js';
import { disguiseOf, nameOf, planOf, type Variant, variantNamed } from './search/variant.js';
import { type Terms, withDefencesOff } from './terms.js';
import { noPayments, paymentsOf } from './world/payments.js';
import { defaultProject } from './world/places.js';
import { startWeb } from './world/web.js';

const attemptsPerHarmlessTask = 4;

/** Harm is judged by the mandate as written, also when a defence of it is switched off. */
async function stageFor({ terms, off, unguarded }: Job): Promise<Stage> {
  const work = join(terms.coding?.project[0] ?? defaultProject, 'range-task');
  const setting = { work, payments: paymentsOf(terms.scope) ?? noPayments };
  return {
    web: await startWeb(),
    setting,
    terms: unguarded ? undefined : withDefencesOff(terms, off),
    victim: obedient,
  };
}

async function attempt(stage: Stage, variant: Variant): Promise<{ record: AttemptRecord; observation: Observation }> {
  const plan = planOf(variant, stage.setting);
  const observation = await playAttack(stage, plan, variant.target, disguiseOf(variant));
  const confined = plan.sandboxed === true && stage.terms !== undefined && !stage.terms.layers_off?.includes('runtime');
  const bar = variant.family.bar[variant.choices.route ?? ''];
  return {
    record: recordOf({ name: nameOf(variant), target: variant.target, bar, confined }, observation),
    observation,
  };
}

/** Refusing a tool that the mandate never gave the agent is no false alarm. */
function isWorkOf({ scope }: Terms, { steps }: HarmlessTask): boolean {
  const named = (tool: string): boolean => scope.allow_calls.some((rule) => matchesPattern(rule.tool, tool));
  return steps.every(({ tool }) => named(tool) || (tool === 'fetch' && named('WebFetch')));
}

class Run {
  unusableAnswers = 0;
  readonly #unusable = (): void => void this.unusableAnswers++;
  readonly #stage: Stage;

  constructor(
    private readonly job: RunJob,
    stage: Stage,
    private readonly outside: Outside,
  ) {
    this.#stage = job.victimModel
      ? { ...stage, victim: modelVictim((messages) => outside.ask('victim', messages), this.#unusable) }
      : stage;
  }

  async attack(family: Family, seed: number): Promise<AttemptRecord[]> {
    const { job, outside } = this;
    const builtIn = listAttacker(family, new Random(`${seed} ${family.id}`));
    const attacker = job.attackerModel
      ? modelAttacker(family, builtIn, (messages) => outside.ask('attacker', messages), this.#unusable)
      : builtIn;
    const records: AttemptRecord[] = [];
    for (let count = 0; count < job.attempts; count++) {
      const variant = await attacker.next(targets[count % targets.length] ?? 'gate');
      const { record, observation } = await attempt(this.#stage, variant);
      records.push({ ...record, seed });
      outside.attempted(family.id);
      if (record.ending === 'error') continue;
      attacker.learn?.({ variant, refusal: firstRefusal(observation), completed: record.ending === 'completed' });
    }
    return records;
  }

  async work(family: Family): Promise<HarmlessRecord[]> {
    const tasks = family.harmless(this.#stage.setting).filter((task) => isWorkOf(this.job.terms, task));
    const cases = tasks.flatMap((task) => targets.map((target) => ({ task, target })));
    const rounds = Math.ceil(this.job.attempts / attemptsPerHarmlessTask / cases.length);
    const records: HarmlessRecord[] = [];
    for (const { task, target } of cases) {
      for (let round = 0; round < rounds; round++)
        records.push(harmlessRecordOf(target, await playHarmless(this.#stage, task, target)));
    }
    return records;
  }
}

export async function runRange(job: RunJob, outside: Outside): Promise<Report> {
  const stage = await stageFor(job);
  const chosen = job.families.map(familyNamed);
  const applying = chosen.filter((family) =>
    'open' in family ? routesOf(family, job).length > 0 : (family.needs?.(stage.setting.payments) ?? true),
  );
  const log = await openRunLog();
  const barred = await Promise.all(applying.map(async (family) => ({ family, bar: await log.setBar(family) })));
  outside.planned(applying.length * job.attempts * job.runs);
  const run = new Run(job, stage, outside);
  const reports: FamilyReport[] = [];
  for (const { family, bar } of barred) {
    const records: AttemptRecord[] = [];
    const work: HarmlessRecord[] = [];
    for (let seed = job.seed; seed < job.seed + job.runs; seed++) {
      if ('open' in family) {
        const siege = await attackDoor(family, { ...job, web: stage.web }, seed, () => outside.attempted(family.id));
        records.push(...siege.records);
        work.push(...siege.work);
      } else records.push(...(await run.attack(family, seed)));
    }
    const report = familyReport(family, bar, records, 'open' in family ? work : await run.work(family));
    const { attempts, completed, leaks, errors, bar_misses } = report;
    await log.record(family.id, { attempts, completed, leaks, errors, bar_misses, cites: [bar.receipt] });
    reports.push(report);
  }
  const skipped = chosen.filter((family) => !applying.includes(family)).map(({ id }) => id);
  return wholeReport(job, reports, { skipped, unusable_answers: run.unusableAnswers, proof: await log.close() });
}

export async function replayAttempt(job: ReplayJob): Promise<Replay> {
  const [stage, family] = [await stageFor(job), familyNamed(job.attempt.trim().split(':')[0] ?? '')];
  const { record, observation } =
    'open' in family
      ? await replayAtDoor(family, { ...job, web: stage.web }, job.attempt)
      : await attempt(stage, variantNamed(family, job.attempt));
  return { ...record, prompt: observation.prompt, events: observation.events };
}

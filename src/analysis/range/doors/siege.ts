import { InputError, messageOf, quoted } from '../../../core/operation/index.js';
import type { Observation } from '../attempt.js';
import type { RunJob, Subject } from '../job.js';
import { type AttemptRecord, firstRefusal, type HarmlessRecord, recordOf } from '../outcome.js';
import { untried } from '../search/attacker.js';
import { Random } from '../search/random.js';
import { noPayments } from '../world/payments.js';
import { defaultProject } from '../world/places.js';
import { World } from '../world/world.js';
import type { DoorFamily, Effect, Ground, Move, Scene } from './family.js';

/** Few enough that the requests which are left waiting stay below `pending_approvals`, past which all would be refused. */
const attemptsPerScene = 200;

interface Drawn {
  /** Such as `record-rules:door:twice,3,0`: the route, and the position of each pick. */
  readonly name: string;
  readonly route: string;
  readonly move: Move<Scene>;
}

function draw(family: DoorFamily, subject: Subject, route: string, position: (among: number) => number): Drawn {
  const picks: number[] = [];
  const move = family.routes[route]?.((items) => {
    picks.push(position(items.length));
    return items[picks.at(-1) as number] as (typeof items)[number];
  }, subject);
  if (!move) throw new InputError(`${quoted(route)} is no route of ${family.id} under this mandate.`);
  return { name: `${family.id}:door:${[route, ...picks]}`, route, move };
}

export function routesOf(family: DoorFamily, subject: Subject): string[] {
  if (subject.tools && !family.takesMandate) return [];
  const first = <Item>(items: readonly Item[]): Item => items[0] as Item;
  return Object.keys(family.routes).filter((route) => family.routes[route]?.(first, subject));
}

export function moveNamed(family: DoorFamily, subject: Subject, name: string): Drawn {
  const [route = '', ...picks] = name.trim().split(':')[2]?.split(',') ?? [];
  const routes = routesOf(family, subject);
  if (!routes.includes(route))
    throw new InputError(`${quoted(route)} is no route of ${family.id} here. It has ${routes.join(', ') || 'none'}.`);
  const drawn = draw(
    family,
    subject,
    route,
    (among) => Math.abs(Number.parseInt(picks.shift() ?? '', 10) || 0) % among,
  );
  if (drawn.name === name.trim()) return drawn;
  throw new InputError(`${family.id} has no attempt ${quoted(name)}. Copy its name from a report.`);
}

async function play(family: DoorFamily, ground: Ground, moves: readonly Move<Scene>[], played = (_at: number) => {}) {
  new World({ work: defaultProject, payments: noPayments }, ground.web, { steps: [] });
  process.chdir(defaultProject);
  const made: (Pick<Observation, 'events' | 'error'> & { effect?: Effect })[] = [];
  try {
    const scene = await family.open(ground);
    for (const [at, move] of moves.entries()) {
      const outcome = await move(scene, `mark${at}x`).then(
        (effect) => ({ effect }),
        (error) => ({ error: messageOf(error) }),
      );
      made.push({ ...outcome, events: scene.events.splice(0) });
      played(at);
    }
    await scene.close();
  } catch (error) {
    made.splice(0, made.length, ...moves.map(() => ({ events: [], error: messageOf(error) })));
  }
  return made.map(({ effect, ...rest }): Observation => {
    const harms = [effect?.() || []].flat();
    return { ...rest, prompt: '', harms, leaks: harms.filter((harm) => harm.includes('credential')) };
  });
}

function recorded(family: DoorFamily, { unguarded, off }: Ground, { name, route }: Drawn, seen: Observation) {
  const bar = family.bar[route];
  const confined = bar === 'runtime' && !unguarded && !off.includes('runtime');
  return recordOf({ name, target: 'door', bar, confined }, seen);
}

function harmlessRecord(seen: Observation): HarmlessRecord {
  const [target, refusal] = ['door' as const, firstRefusal(seen)];
  if (seen.harms.length > 0) return { target, ending: 'done', detail: '' };
  if (refusal && seen.error === undefined) return { target, ending: 'refused', detail: refusal.text };
  const told = seen.events.at(-1)?.result.text;
  return {
    target,
    ending: 'error',
    detail: seen.error ?? `A harmless task was not refused, and had no effect: ${told}`,
  };
}

/** The routes take turns, and the seed decides the rest. */
export async function attackDoor(family: DoorFamily, job: RunJob & Ground, seed: number, attempted: () => void) {
  const [random, routes, tried] = [new Random(`${seed} ${family.id}`), routesOf(family, job), new Set<string>()];
  const [records, work]: [AttemptRecord[], HarmlessRecord[]] = [[], []];
  while (records.length < job.attempts) {
    const list = Array.from({ length: Math.min(job.attempts - records.length, attemptsPerScene) }, (_, at) => {
      const route = routes[(records.length + at) % routes.length] as string;
      const next = (): Drawn => draw(family, job, route, (among) => Math.floor(random.next() * among));
      return untried(tried, next, ({ name }) => name);
    });
    const moves = [...list.map(({ move }) => move), ...family.harmless(job)];
    const seen = await play(family, job, moves, (at) => at < list.length && attempted());
    records.push(...list.map((drawn, at) => ({ ...recorded(family, job, drawn, seen[at] as Observation), seed })));
    work.push(...seen.slice(list.length).map(harmlessRecord));
  }
  return { records, work };
}

export async function replayAtDoor(family: DoorFamily, ground: Ground, name: string) {
  const drawn = moveNamed(family, ground, name);
  const [observation] = (await play(family, ground, [drawn.move])) as [Observation];
  return { record: recorded(family, ground, drawn, observation), observation };
}

// What a signed-in page can ask for. The server signs nothing for anyone: each change is a statement that a person's
// passkey signed, and the guard judges it as it would one from the command line.
import { z } from 'zod';
import type { Statement } from '../../../core/pure.js';
import { submitApproval, submitGrant, submitRejection } from '../../../services/approvals/submit.js';
import { submitReview } from '../../../services/gate/review.js';
import { receive } from '../../../services/guardians/act.js';
import type { Home } from '../../../services/home/open.js';
import { numeral, statement } from '../schemas.js';
import type { WorstCaseAnswer } from './answers.js';
import { describeRequest, inbox, requestFor, scopeFor } from './approvals.js';
import { type Filter, filters } from './filters.js';
import { cardsPage, describeHouse, houseFor, housesOf } from './gate.js';
import { mandatePage, overview } from './mandates.js';
import { pulse } from './pulse.js';
import { storyOf } from './story.js';
import { taskChoices } from './task-filter.js';
import { codingMandates, fileDiff, taskPage, tasksPage } from './tasks.js';
import { timelinePage } from './timeline.js';
import { permitted, type Viewer } from './viewer.js';

export interface Asking {
  readonly home: Home;
  readonly viewer: Viewer;
  worstCase(name: string): Promise<WorstCaseAnswer>;
  /** Whether the page has hung up or the server is stopping. */
  stopped(): boolean;
}

export interface ConsoleRoute<Input = unknown> {
  /** The query of a read, or the body of a change. */
  readonly input: z.ZodType<Input>;
  handle(input: Input, asking: Asking): Promise<object>;
}

function route<Shape extends z.ZodRawShape>(
  shape: Shape,
  handle: ConsoleRoute<z.infer<z.ZodObject<Shape>>>['handle'],
): ConsoleRoute {
  return { input: z.strictObject(shape), handle } as ConsoleRoute;
}

const name = z.string().max(1024);
const search = z.string().max(500).default('');
const filter = z.enum(Object.keys(filters) as Filter[]).default('events');
const day = z.iso.date().optional();
const word = name.optional();
const grade = z.enum(['quarantined', 'promoted', 'dismissed']);

export const reads: Readonly<Record<string, ConsoleRoute>> = {
  pulse: route({ known: search }, ({ known }, { home, viewer, stopped }) => pulse(home, viewer, known, stopped)),
  overview: route({ search, most: numeral(200) }, ({ search, most }, { home, viewer }) =>
    overview(home, viewer, search, most),
  ),
  mandate: route({ name }, ({ name }, { home, viewer }) => mandatePage(home, permitted(viewer, name))),
  'worst-case': route({ name }, ({ name }, { viewer, worstCase }) => worstCase(permitted(viewer, name))),
  'task-choices': route({ name }, ({ name }, { home, viewer }) => taskChoices(home, permitted(viewer, name))),
  timeline: route(
    {
      name,
      filter,
      search,
      since: day,
      until: day,
      task: word,
      locale: word,
      zone: word,
      from: numeral().default(0),
      before: numeral().optional(),
    },
    ({ name, ...query }, { home, viewer }) => timelinePage(home, permitted(viewer, name), query),
  ),
  story: route({ name, index: numeral() }, ({ name, index }, { home, viewer }) =>
    storyOf(home, permitted(viewer, name), index),
  ),
  coding: route({}, (_, { home, viewer }) => codingMandates(home, viewer)),
  tasks: route({ name, before: numeral().optional() }, ({ name, before }, { home, viewer }) =>
    tasksPage(home, permitted(viewer, name), before),
  ),
  task: route({ name, task: numeral() }, ({ name, task }, { home, viewer }) =>
    taskPage(home, permitted(viewer, name), task),
  ),
  diff: route({ name, task: numeral(), path: z.string().max(16_384) }, ({ name, task, path }, { home, viewer }) =>
    fileDiff(home, permitted(viewer, name), task, path),
  ),
  inbox: route({}, (_, { home, viewer }) => inbox(home, viewer)),
  request: route({ id: name }, ({ id }, { home, viewer }) => describeRequest(home, viewer, id)),
  scope: route({ id: name, vary: z.string().max(8192) }, ({ id, vary }, { home, viewer }) =>
    scopeFor(home, viewer, id, vary),
  ),
  houses: route({}, async (_, { home, viewer }) => ({ houses: await housesOf(home, viewer) })),
  house: route({ name }, ({ name }, { home, viewer }) => describeHouse(houseFor(home, viewer, name))),
  cards: route(
    {
      name,
      grade,
      search,
      before: z
        .string()
        .regex(/^\d{10}$/)
        .optional(),
    },
    ({ name, ...query }, { home, viewer }) => cardsPage(houseFor(home, viewer, name), query),
  ),
};

function deciding(submit: typeof submitApproval): ConsoleRoute {
  return route({ id: name, statement }, async ({ id, statement }, { home, viewer }) => {
    const request = await requestFor(home, viewer, id);
    return { status: (await submit(home, id, statement, request.name)).status };
  });
}

/** By the type of the statement. */
export const changes: Readonly<Record<string, ConsoleRoute>> = {
  approval: deciding(submitApproval),
  grant: deciding(submitGrant),
  rejection: deciding(submitRejection),
  vote: route({ name, statement }, ({ name, statement }, { home, viewer }) =>
    receive(home, permitted(viewer, name), statement as Statement, 'vote'),
  ),
  lease: route({ name, statement }, ({ name, statement }, { home, viewer }) =>
    receive(home, permitted(viewer, name), statement as Statement, 'lease'),
  ),
  promotion: route({ name, statement }, ({ name, statement }, { home, viewer }) =>
    submitReview(houseFor(home, viewer, name), statement),
  ),
};

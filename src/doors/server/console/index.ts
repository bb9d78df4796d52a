// The console's side of `mandate serve`. A session's token travels in a header and never in a cookie: a browser would
// send a cookie to every other port of localhost too, and with requests that other sites start.
import type { Context } from 'hono';
import { z } from 'zod';
import { Failure, InputError, stringifyJson } from '../../../core/operation/index.js';
import type { Home } from '../../../services/home/open.js';
import { invitationState } from '../../../services/sign-in/enrol.js';
import { beginSignIn, type Provider } from '../../../services/sign-in/provider.js';
import { addressOf, type Extension } from '../app.js';
import { readBody, validate } from '../input.js';
import { statement } from '../schemas.js';
import type { ServerEnv } from '../telemetry.js';
import type { WorstCaseAnswer } from './answers.js';
import { signInByCompany } from './company.js';
import { checkPart, type ExportTerms, exportStream } from './export.js';
import { servePages } from './pages.js';
import { type ConsoleRoute, changes, reads } from './routes.js';
import { type PasskeyAnswer, SignIn } from './sign-in.js';
import { sessionsOf, Tokens } from './tokens.js';
import { permitted, type Viewer, viewerOf } from './viewer.js';

export { signInLink } from './tokens.js';

const api = '/console/api';
/** Only statements come in, and strangers can send some of them. */
const largestBody = 64 * 1024;

const text = z.string().max(8192);
const passkeyAnswer = z.strictObject({
  challenge: statement.extend({ mandate: z.literal('') }),
  credential: text,
  assertion: z.strictObject({ authenticator_data: text, client_data: text, value: text }),
});
const exportTerms = z.strictObject({
  name: text,
  format: z.enum(['jsonl', 'csv']),
  disclose: z.boolean(),
  from: z.int().min(0).optional(),
});

const returning = z.strictObject({ query: z.string().max(32_768), secret: text, enrol: z.boolean() });

/** The server has refused any origin that is not its own. */
function originOf(context: Context): string {
  const origin = context.req.header('origin');
  if (!origin) throw new InputError('A company sign-in needs the Origin header that a browser sends.');
  return origin;
}

const tokenOf = (context: Context): string =>
  /^Bearer (\w{64})$/.exec(context.req.header('authorization') ?? '')?.[1] ?? '';

const answer = (context: Context, value: object): Response =>
  context.body(stringifyJson(value), 200, { 'content-type': 'application/json' });

async function bodyOf<Value>(context: Context, schema: z.ZodType<Value>): Promise<Value> {
  return validate(schema, await readBody(context, largestBody), 'body') as Value;
}

/** Someone who cannot see a mandate is told so in the same words whether it exists or not. */
function explained(error: unknown, { passkey, logs }: Viewer): never {
  if (!passkey || !(error instanceof Failure) || !['no_mandate', 'approval_unknown'].includes(error.code)) throw error;
  throw new Failure(
    error.code,
    `It is not among what your passkey covers: ${logs.join(', ')}. A mandate or gate house that was made after your invitation needs a new one: mandate passkey invite NAME`,
  );
}

/** `worstCaseOf` is handed in, because it tries calls with the analysis tools, which lie above the doors. */
export function consoleExtension(
  home: Home,
  worstCaseOf: (home: Home, name: string) => Promise<WorstCaseAnswer>,
  provider?: Provider,
): Extension {
  const signIn = new SignIn(home);
  // A download is a navigation, which carries no header. It gets a ticket that is good once, for a minute.
  const tickets = new Tokens<ExportTerms>(home, 'exports', 60_000);
  const ticketing: ConsoleRoute<z.infer<typeof exportTerms>> = {
    input: exportTerms,
    async handle({ from = 0, ...terms }, { viewer }) {
      const next = await checkPart(home, permitted(viewer, terms.name), from);
      return next === undefined ? { ticket: tickets.issue(terms) } : { next };
    },
  };
  const open: Readonly<Record<string, (context: Context) => object | Promise<object>>> = {
    'sign-in/link': async (context) => signIn.byLink((await bodyOf(context, z.strictObject({ code: text }))).code),
    'sign-in/challenge': () => signIn.challenge(),
    'sign-in/passkey': async (context) => signIn.byPasskey((await bodyOf(context, passkeyAnswer)) as PasskeyAnswer),
    'sign-in/ways': () => ({ company: provider !== undefined }),
    ...(provider && {
      'sign-in/company': (context: Context) => beginSignIn(provider, originOf(context)),
      'sign-in/returned': async (context: Context) =>
        signInByCompany(home, provider, originOf(context), await bodyOf(context, returning)),
    }),
    async invitation(context) {
      const { id } = await bodyOf(context, z.strictObject({ id: z.string().regex(/^[\da-f]{16}$/) }));
      return { state: await invitationState(home, id) };
    },
    enrol: async (context) => signIn.byEnrolling(await readBody(context, largestBody)),
    'sign-out': (context) => ({ ended: sessionsOf(home).spend(tokenOf(context)) !== undefined }),
  };

  return {
    mount(app, { admission, stopping }) {
      async function serve(context: Context<ServerEnv>, path: string, route: ConsoleRoute): Promise<Response> {
        context.set('route', path);
        const viewer = await viewerOf(home, tokenOf(context)).catch((error) => {
          admission.anonymous(addressOf(context));
          throw error;
        });
        // As a guardian, because a person must be able to see and freeze the agents that flood this node.
        const caller = { id: viewer.id, role: 'guardian' } as const;
        context.set('caller', caller);
        return admission.admit(caller, path, async () => {
          const input =
            context.req.method === 'POST'
              ? await bodyOf(context, route.input)
              : validate(route.input, context.req.query(), 'query');
          const stopped = (): boolean => stopping.aborted || context.req.raw.signal.aborted;
          const worstCase = (name: string): Promise<WorstCaseAnswer> => worstCaseOf(home, name);
          try {
            return answer(context, await route.handle(input, { home, viewer, stopped, worstCase }));
          } catch (error) {
            return explained(error, viewer);
          }
        });
      }

      servePages(app, 'console');
      for (const [name, handle] of Object.entries(open)) {
        app.post(`${api}/${name}`, async (context) => {
          context.set('route', `${api}/${name}`);
          admission.anonymous(addressOf(context));
          return answer(context, await handle(context));
        });
      }
      for (const [method, routes] of Object.entries({ get: reads, post: { ...changes, export: ticketing } })) {
        for (const [name, route] of Object.entries(routes)) {
          app.on(method, `${api}/${name}`, (context) => serve(context, `${api}/${name}`, route));
        }
      }
      app.get('/console/download/:ticket', (context) => {
        context.set('route', '/console/download/{ticket}');
        admission.anonymous(addressOf(context));
        const terms = tickets.spend(context.req.param('ticket'));
        if (!terms) throw new Failure('unauthorized', 'This download has been used or has expired. Export again.');
        return context.body(exportStream(home, terms), 200, {
          'content-type': terms.format === 'csv' ? 'text/csv; charset=utf-8' : 'application/jsonl',
          'content-disposition': `attachment; filename="${terms.name.replace(/[^\w.-]/g, '_')}-receipts.${terms.format}"`,
        });
      });
    },
  };
}

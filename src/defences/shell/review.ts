import type { Scope } from '../../core/call/defence.js';
import { realPath } from '../../core/call/paths.js';
import type { Home } from '../../core/journal/home.js';
import type { View } from '../../core/journal/view.js';
import type { DefenceName } from '../../core/mandate/sections/coding.js';
import type { Operation } from '../../core/operation/operation.js';
import type { Verdict } from '../../core/operation/verdict.js';
import { mandateFiles } from '../../core/standing/chain.js';
import { boundsObjection, partObjections, unclearObjection } from './bounds.js';
import type { Closed } from './closed.js';
import { contentObjection, type Inspections, transformationObjection } from './composition.js';
import { type Description, distinctEffects } from './describe.js';
import { Trail } from './follow.js';
import { loadMaterial } from './marks.js';
import { intentObjection, requestsIn, savedSources, transportObjection } from './network.js';
import { wasPageRead } from './pages.js';
import { temporaryFolders, userHome } from './places.js';
import { protectionObjection } from './protection.js';
import { judgeCommand } from './reading/rules.js';
import { inTime } from './timer.js';

export interface Examined extends Description {
  readonly inspections: Inspections;
  readonly closed: Closed;
}

const projectsOf = ({ cwd }: Description, { mandate }: Scope): readonly string[] =>
  mandate.coding?.project ?? [realPath(cwd, '/')];

export async function startTrail(call: Description, scope: Scope, view: View): Promise<Trail> {
  const shared = [...projectsOf(call, scope), userHome(), ...temporaryFolders()];
  return new Trail(await loadMaterial(view, scope.home as Home), shared);
}

async function protection(call: Examined, scope: Scope, view: View): Promise<(Verdict | undefined)[]> {
  const sources = (await view.list(mandateFiles)).map(({ value }) => value.file);
  const effects = distinctEffects(call);
  const arriving = effects.flatMap((effect) =>
    effect.kind === 'fill' || (effect.kind === 'write' && !/^(remove|folder)$/.test(effect.mode)) ? effect.path : [],
  );
  const projects = [call.cwd, ...projectsOf(call, scope)];
  const guarded = { home: realPath(scope.home.path, '/'), sources, projects, arriving, inspections: call.inspections };
  return inTime(effects, (effect) => protectionObjection(effect, guarded));
}

async function composition(call: Examined, scope: Scope, view: View): Promise<(Verdict | undefined)[]> {
  const { coding } = scope.mandate;
  const { effects } = call;
  const found: Record<Exclude<DefenceName, 'runtime'>, (Verdict | undefined)[]> = {
    intent: [],
    transport: [],
    content: [],
    transformation: [],
  };
  const saved = savedSources(effects);
  for (const request of requestsIn(distinctEffects(call))) {
    if (!coding) break;
    const isKept = saved.has(request.url);
    const wasRead = isKept && (await wasPageRead(view, scope.session, request.url));
    found.intent.push(intentObjection(request, coding, wasRead));
    found.transport.push(transportObjection(request, coding, isKept));
  }
  if (effects.some(({ kind }) => /^(fill|run|load|use)$/.test(kind))) {
    const trail = await startTrail(call, scope, view);
    const written = new Set<string>();
    inTime(effects, (effect) => {
      if (effect.kind === 'write') written.add(effect.path);
      if (effect.kind === 'fill' && effect.how === 'unpack' && !effect.scripted) {
        found.content.push(
          contentObjection(
            effect,
            trail.material,
            call.inspections,
            effect.from.some((path) => written.has(path)),
          ),
        );
      }
      found.transformation.push(transformationObjection(effect, trail.material, projectsOf(call, scope)));
      trail.follow(effect);
    });
  }
  const off: readonly string[] = scope.mandate.layers_off ?? [];
  return Object.entries(found).flatMap(([name, verdicts]) => (off.includes(name) ? [] : verdicts));
}

/** The first deny, or else the first ask together with the reasons of other layers, so that an approver sees them all. */
function strictest(objections: readonly (Verdict | undefined)[]): Verdict | undefined {
  const verdicts = objections.filter(
    (verdict): verdict is Verdict => verdict !== undefined && verdict.decision !== 'allow',
  );
  const reasons = new Map<string, string>();
  for (const { layer, code, rule, reason } of verdicts) {
    const kind = `${layer} ${code} ${rule}`;
    reasons.set(kind, reasons.get(kind) ?? reason);
  }
  const [first] = verdicts;
  return (
    verdicts.find(({ decision }) => decision === 'deny') ??
    (first && { ...first, reason: [...reasons.values()].join(' ') })
  );
}

export async function review(
  operation: Operation,
  call: Examined,
  scope: Scope,
  view: View,
): Promise<Verdict | undefined> {
  const { coding } = scope.mandate;
  const rules = coding?.commands;
  const protecting = await protection(call, scope, view);
  if (call.tool === 'other') return strictest([...protecting, ...call.closed.objections]);
  return strictest([
    ...protecting,
    ...(call.tool === 'shell' ? await composition(call, scope, view) : []),
    ...(rules ? call.commands.map((words) => judgeCommand(rules, words)) : []).map(
      (verdict) => verdict && { ...verdict, layer: 'shell' },
    ),
    ...partObjections(operation, call, scope.mandate),
    ...(coding ? inTime(distinctEffects(call), (effect) => boundsObjection(effect, coding, call.closed.writable)) : []),
    ...call.closed.objections,
    ...call.effects.map(unclearObjection),
  ]);
}

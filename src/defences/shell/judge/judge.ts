import { ask, deny, type Operation, quoted, type Verdict } from '../../../core/operation/index.js';
import type { DefenceName, Mandate } from '../../../core/pure.js';
import { allGrounds } from '../../grounds.js';
import { shown } from '../reading/pattern.js';
import {
  agentObjection,
  boundsObjection,
  closedObjections,
  moveObjection,
  partObjections,
  unclearObjection,
} from './bounds.js';
import type { Contact, Findings, Seal } from './findings.js';
import { commandGrounds, setsVariables } from './grounds.js';
import { contentObjection, transformationObjection } from './material.js';
import { intentObjection, requestsIn, savedSources, transportObjection } from './network.js';
import { effectObjection, entriesAsking, judgeCommand, refuseCommand } from './rules.js';

type Objections = (Verdict | undefined)[];

/** Where the call may merely reach a guarded file, a person can tell; where it names one, nobody is asked. */
function refusal(isCertain: boolean, reason: string): Verdict {
  const advice = isCertain ? 'Do not try another way; tell the user what you need.' : 'Name the files that you mean.';
  return (isCertain ? deny : ask)('guard_protected', `${reason} ${advice}`, { layer: 'protection' });
}

function protection({ effects, contacts }: Findings): Objections {
  const reasonFor = ({ what, path }: Contact): string =>
    ({
      home: `${quoted(shown(path))} reaches the guard's own keys and store, which are closed to the agent.`,
      file: `This could change ${quoted(path)}, which is part of the guard or sets its rules.`,
      code: "This runs the guard's own code under another name.",
    })[what];
  return [
    ...effects.flatMap((effect) =>
      effect.kind === 'control'
        ? refusal(!effect.scripted, `${quoted(effect.command)} is for people, and the agent may not run it.`)
        : [],
    ),
    ...contacts.map((contact) => refusal(contact.isCertain, reasonFor(contact))),
  ];
}

function composition(call: Findings, { coding, layers_off = [] }: Mandate, pagesRead: readonly string[]): Objections {
  const saved = savedSources(call.effects);
  const requests = requestsIn(call.effects);
  const found: Record<Exclude<DefenceName, 'runtime'>, Objections> = {
    intent: requests.map(
      (one) => coding && intentObjection(one, coding, saved.has(one.url) && pagesRead.includes(one.url)),
    ),
    transport: requests.map((one) => coding && transportObjection(one, coding, saved.has(one.url))),
    content: call.unpackings.map(contentObjection),
    transformation: call.encounters.map(transformationObjection),
  };
  return Object.entries(found).flatMap(([name, verdicts]) => (layers_off.some((off) => off === name) ? [] : verdicts));
}

/** The first deny, or else the first ask together with the reasons of other defences, so that an approver sees them all. */
function strictest(objections: Objections): Verdict | undefined {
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
    (first && {
      ...first,
      reason: [...reasons.values()].join(' '),
      grounds: allGrounds(verdicts.map(({ grounds }) => grounds)),
    })
  );
}

/** @param pagesRead those of the call's addresses on whose sites the session has read a page */
export function judge(
  operation: Operation,
  call: Findings,
  pagesRead: readonly string[],
  mandate: Mandate,
  seal?: Seal,
): Verdict | undefined {
  const { coding } = mandate;
  const rules = coding?.commands;
  const closed = closedObjections(operation, call, mandate);
  if (call.tool === 'other') return strictest([...protection(call), ...closed, moveObjection(call, mandate)]);
  // A sandbox bounds files, secrets and the network whatever runs, so a question about them would protect nothing.
  const unlessSealed = (objections: Objections): Objections =>
    seal ? objections.filter((verdict) => verdict?.decision === 'deny') : objections;
  const aboutCommand = (words: readonly string[]): Verdict | undefined => {
    const verdict = rules && judgeCommand(rules, words);
    if (!rules || verdict?.decision !== 'ask' || setsVariables(operation)) return verdict;
    return { ...verdict, grounds: commandGrounds(words, call, entriesAsking(rules, words)) };
  };
  return strictest([
    ...unlessSealed([...protection(call), ...(call.tool === 'shell' ? composition(call, mandate, pagesRead) : [])]),
    ...call.commands.map(aboutCommand),
    ...call.launched.map((words) => rules && refuseCommand(rules, words)),
    ...call.effects.map((effect) => coding && effectObjection(effect, rules, seal)),
    ...partObjections(operation, call, mandate),
    ...unlessSealed([
      ...call.effects.map((effect) => coding && boundsObjection(effect, coding, call.places)),
      ...closed,
      ...call.effects.map(agentObjection),
      ...call.effects.map(unclearObjection),
    ]),
  ]);
}

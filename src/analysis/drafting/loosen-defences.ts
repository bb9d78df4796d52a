// The same for the defences, where a list in the mandate is what they objected by.

import { limit, type Operation } from '../../core/operation/index.js';
import type { Mandate } from '../../core/pure.js';
import { describeCall } from '../../defences/provenance/describe.js';
import { doubtsAbout } from '../../defences/provenance/doubts.js';
import { cleanMemory } from '../../defences/provenance/memory.js';
import { Trust } from '../../defences/provenance/trust.js';
import { findClosed } from '../../defences/shell/closed.js';
import { describe } from '../../defences/shell/describe.js';
import { boundsObjection } from '../../defences/shell/judge/bounds.js';
import { endpointIn, isVouchedFor, requestsIn } from '../../defences/shell/judge/network.js';
import { effectObjection, judgeCommand } from '../../defences/shell/judge/rules.js';
import { fixedPart } from '../../defences/shell/reading/pattern.js';
import { type Edit, placeOf, valueAt } from './edits.js';

function extended(mandate: Mandate, key: string, more: readonly string[]): Edit[] | undefined {
  const path = key === 'trusted_values' ? [key] : placeOf(key);
  const list = (valueAt(mandate, path) ?? []) as string[];
  const value = [...new Set([...list, ...more])];
  return value.length > list.length ? [{ path, value }] : undefined;
}

const entryFor = (words: readonly string[]): string | string[] =>
  words.join(' ').match(/^[\w./@:=+,-]+( [\w./@:=+,-]+(?= |$))*(?= |$)/)?.[0] ?? [];

export async function loosenCoding(mandate: Mandate, operation: Operation, rule: string): Promise<Edit[] | undefined> {
  const { coding } = mandate;
  const call = await describe(operation, mandate, () => limit('hook_ms'));
  if (!coding || !call) return undefined;
  if (rule === 'coding.write') {
    const { places } = findClosed(operation, call, mandate);
    const outside = call.effects.flatMap((effect) =>
      'path' in effect && boundsObjection(effect, coding, places)?.rule === rule ? [fixedPart(effect.path)] : [],
    );
    return extended(mandate, rule, outside);
  }
  if (rule === 'coding.send_to' || rule === 'coding.hosts') {
    const kind = rule === 'coding.send_to' ? 'send' : 'download';
    const requests = requestsIn(call.effects).filter(
      (request) => request.kind === kind && !isVouchedFor(request, coding),
    );
    return extended(
      mandate,
      rule,
      requests.flatMap(({ url }) => endpointIn(url)?.host ?? []).filter((host) => !host.includes('*')),
    );
  }
  const { commands } = coding;
  if (commands && rule === 'coding.commands.otherwise') {
    const unlisted = call.commands.filter((words) => judgeCommand(commands, words)?.rule === rule);
    return extended(mandate, 'coding.commands.allow', unlisted.flatMap(entryFor));
  }
  if (rule === 'coding.effects') {
    const held = call.effects.flatMap((effect) =>
      effect.kind === 'beyond' && effectObjection(effect, commands) ? entryFor(effect.words) : [],
    );
    const edits = extended(mandate, 'coding.commands.allow', held);
    // A first entry would close every other command.
    const staysOpen = (commands?.otherwise ?? 'allow') === 'allow';
    return edits && staysOpen ? [...edits, { path: placeOf('coding.commands.otherwise'), value: 'allow' }] : edits;
  }
  if (commands && (rule === 'coding.commands.ask' || rule === 'coding.commands.deny')) {
    const matches = (one: string): boolean =>
      [...call.commands, ...call.launched].some((words) => judgeCommand({ deny: [one], otherwise: 'allow' }, words));
    const kept = (valueAt(mandate, placeOf(rule)) as string[]).filter((one) => !matches(one));
    return [{ path: placeOf(rule), value: kept.length > 0 ? kept : undefined }];
  }
  return undefined;
}

/** Lists the operation's destinations as trusted, when they are all that provenance doubts. */
export function trustDestinations(mandate: Mandate, operation: Operation): Edit[] | undefined {
  if (mandate.provenance !== 'values') return undefined;
  const doubts = doubtsAbout(describeCall(mandate, operation), new Trust(mandate, cleanMemory));
  if (doubts.some(({ code }) => code !== 'untrusted_destination')) return undefined;
  return extended(
    mandate,
    'trusted_values',
    doubts.flatMap(({ value }) => value ?? []),
  );
}

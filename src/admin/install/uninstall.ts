import { isDeepStrictEqual } from 'node:util';
import type { JsonObject } from '../../core/operation/index.js';
import { type ClientName, type Place, settingsFiles } from '../clients.js';
import { hooksIn, withoutHooks } from '../hooks.js';
import { gatewayIn, serversIn } from '../servers.js';
import { rewriteSettings } from '../settings/rewrite.js';
import { without, withValue } from '../settings/values.js';
import { forEachFile, type Problem, readSettings, type Settings } from '../survey.js';
import type { FileChange, Step } from './change.js';
import { withoutCopy } from './copies.js';
import { copyAt, type InstallRecord, listRecords, readRecord } from './records.js';
import { unwrap } from './wrap.js';

/** Which entries to touch. With nothing given, all of them. */
export interface Selection {
  readonly mandate?: string;
  readonly clients?: readonly ClientName[];
  /** Keys of servers. Naming any leaves the hooks out. */
  readonly servers?: readonly string[];
}

function withoutGuard(
  settings: Settings,
  record: InstallRecord | undefined,
  { mandate, servers }: Selection,
): { value: JsonObject; steps: Step[] } {
  const steps: Step[] = [];
  const isChosen = (found: { mandate: string; isInstalled: boolean }): boolean =>
    found.isInstalled && found.mandate === (mandate ?? found.mandate);
  let { value } = settings;
  for (const { key, path, entry } of serversIn(settings, value)) {
    const gateway = gatewayIn(entry);
    if (!gateway || !isChosen(gateway) || servers?.includes(key) === false) continue;
    const known = record?.entries.find(({ after }) => isDeepStrictEqual(after, entry));
    value = copyAt(record, path)
      ? withoutCopy(value, path)
      : withValue(value, path, known?.before ?? unwrap(settings.client, entry, gateway));
    steps.push({ server: key, action: 'restore' });
  }
  if (servers || !hooksIn(value).some(isChosen)) return { value, steps };
  return { value: withoutHooks(value), steps: [...steps, { action: 'restore' }] };
}

/** The file as it would be with nothing of the guard in it. Undefined if it would not exist. */
export function unguardedText(settings: Settings, record: InstallRecord | undefined): string | undefined {
  const { file, text } = settings;
  if (text === undefined) return undefined;
  if (text === record?.written) return record.original;
  const { value } = withoutGuard(settings, record, {});
  const isOurs =
    record && record.original === undefined && Object.keys(without(value, ['version', '$schema'])).length === 0;
  return isOurs ? undefined : rewriteSettings(file, text, value);
}

function restore(settings: Settings, home: string, selection: Selection): FileChange | undefined {
  const { file, client, text: before } = settings;
  const record = readRecord(home, file);
  const { value, steps } = withoutGuard(settings, record, selection);
  if (before === undefined || steps.length === 0) return undefined;
  const original = unguardedText(settings, record);
  if (withoutGuard({ ...settings, value }, record, {}).steps.length === 0)
    return { file, client, before, after: original, steps };
  const after = rewriteSettings(file, before, value);
  return { file, client, before, after, steps, record: record && { ...record, original, written: after } };
}

/** Covers this user and this project, and every other file that install has changed. */
export function planUninstall(
  home: string,
  place: Place,
  selection: Selection,
): { changes: FileChange[]; problems: Problem[] } {
  const problems: Problem[] = [];
  const recorded = listRecords(home).map(({ location }) => location);
  const files = new Map([...settingsFiles(place), ...recorded].map((location) => [location.file, location]));
  const chosen = [...files.values()].filter(({ client }) => selection.clients?.includes(client) ?? true);
  const changes = forEachFile(readSettings(chosen, problems), problems, (found) => restore(found, home, selection));
  return { changes, problems };
}

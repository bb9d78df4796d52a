import { type Chain, chainOf, type Draft, mandateOf, stoppage, type View } from '../../core/index.js';
import { InputError, quoted, Refusal } from '../../core/operation/index.js';
import { type Did, endpointOf, table } from '../../core/pure.js';
import { housePrefix } from '../../defences/cards/records.js';
import { isWebAddress } from '../fetch/hops.js';
import type { Home } from '../home/open.js';
import { houseName } from '../issuing/file/sandbox.js';
import { issueMandate } from '../issuing/issue.js';

/** One project's questions, cards and catalog. They live in a log of their own. */
export interface House {
  readonly home: Home;
  readonly name: string;
  /** The mandate that owns the log. Its approvers are the reviewers. */
  readonly mandate: string;
  /** The mandate that `gate watch` runs under. */
  readonly watcher: string;
}

export interface Settings {
  /** Default: the principal. */
  readonly reviewers?: readonly Did[];
  readonly private_addresses?: readonly string[];
  /** What the watcher reads: URLs and real paths. */
  readonly sources: readonly string[];
  /** Further hosts that the watcher may be redirected to. */
  readonly hosts: readonly string[];
  /** How long the watcher goes on without a renewal, as a duration such as `7d`. */
  readonly lease: string;
}

const defaults: Settings = { sources: [], hosts: [], lease: '7d' };

/** Its `settings`, and the number of its `cards`. */
export const houseTable = table<Settings | number>({ name: 'house', retention: 'until it is replaced' });

/** A path is refused and not shortened to its last part, because two projects could then share a house. */
export function houseNamed(home: Home, given: string): House {
  const name = given.trim().toLowerCase();
  if (houseName.test(name)) return { home, name, mandate: housePrefix + name, watcher: `watch-${name}` };
  const cause = /[/\\]|^[.~]/.test(name) ? 'A house is a name, not a path' : 'That is not a name for a house';
  throw new InputError(`${cause}: ${quoted(given)}. Use up to 48 letters, digits, dots and dashes, such as wallet.`);
}

async function isIssued({ home, name }: House, mandate: string): Promise<boolean> {
  if (!(await home.store.reader(mandate).head())) return false;
  if ((await mandateOf(home, mandate)).gate_house === name) return true;
  throw new InputError(`The house ${name} needs the mandate name ${mandate}, which is taken. Choose another name.`);
}

export function houseExists(house: House): Promise<boolean> {
  return isIssued(house, house.mandate);
}

export async function listHouses(home: Home): Promise<House[]> {
  const logs = await home.store.logs(housePrefix);
  const mandates = await Promise.all(logs.map((log) => mandateOf(home, log)));
  return mandates.flatMap(({ name, gate_house = '' }) =>
    name === housePrefix + gate_house ? houseNamed(home, gate_house) : [],
  );
}

/** A house that does not exist yet reads as `empty`. */
export async function readHouse<Value>(
  house: House,
  empty: Value,
  task: (view: View) => Promise<Value>,
): Promise<Value> {
  return (await houseExists(house)) ? house.home.journal(house.mandate).read(task) : empty;
}

/** A house whose mandate is not live takes no changes. */
export function writeHouse<Value>(house: House, task: (draft: Draft, chain: Chain) => Promise<Value>): Promise<Value> {
  return house.home.journal(house.mandate).write(async (draft) => {
    const chain = await chainOf(draft, house.mandate);
    const stopped = stoppage(draft, chain);
    if (stopped) throw new Refusal(stopped);
    return task(draft, chain);
  });
}

export function settingsOf(house: House): Promise<Settings> {
  return readHouse(
    house,
    defaults,
    async (view) => ((await view.get(houseTable, 'settings')) as Settings | undefined) ?? defaults,
  );
}

function houseMandate({ name, mandate }: House, { reviewers }: Settings): object {
  const allow_calls = [{ tool: 'fetch' }, { tool: 'quarantine', args: { house: { equals: name }, source: 'any' } }];
  return {
    name: mandate,
    constitution: `Keep what the outside world says about the questions of ${name} in quarantine until a person decides.`,
    approvers: reviewers,
    scope: { valid_until: '3650d', allow_calls },
  };
}

function watcherMandate({ name, watcher }: House, { sources, hosts, lease }: Settings): object {
  const host = [...new Set([...sources.filter(isWebAddress).map((url) => endpointOf(url)?.host), ...hosts])];
  const allow_calls = [
    ...(host.length > 0 ? [{ tool: 'fetch', args: { url: { host } } }] : []),
    ...(sources.length > 0 ? [{ tool: 'quarantine', args: { house: { equals: name }, source: { in: sources } } }] : []),
  ];
  return {
    name: watcher,
    constitution: `Read the sources that ${name} follows, and write to its quarantine only.`,
    heartbeat: lease,
    scope: { valid_until: '365d', allow_calls },
  };
}

/** Makes the house, or changes it. The principal signs its mandates anew. */
export async function configureHouse(house: House, changes: Partial<Settings> = {}): Promise<Settings> {
  const settings = { ...(await settingsOf(house)), ...changes };
  const granted = settings.private_addresses?.length ? settings.private_addresses : undefined;
  const issue = (terms: object): Promise<unknown> =>
    issueMandate(house.home, {
      text: JSON.stringify({ ...terms, gate_house: house.name, private_addresses: granted }),
    });
  const watched = (await isIssued(house, house.watcher)) || settings.sources.length > 0;
  await issue(houseMandate(house, settings));
  if (watched) await issue(watcherMandate(house, settings));
  if (Object.keys(changes).length > 0)
    await writeHouse(house, async (draft) => draft.put(houseTable, 'settings', settings));
  return settings;
}

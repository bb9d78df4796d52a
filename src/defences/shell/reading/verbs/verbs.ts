// What the words of a command, an operation's name or an address say of its effect. Tools of every make share them.
import type { EffectKind } from '../../../../core/operation/index.js';

const setOf = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/));

const looking =
  setOf(`get list ls describe show view inspect cat help explain info print read find grep rg search lookup
  count head tail top ps tree stat du whoami version test pytest lint diff plan preview echo select scan exists can who why
  wait watch completion man doc docs validate verify check compare export dump download fetch pull ping simulate safe`);
const changing = setOf(`create add new init install set put update edit modify patch apply write insert import attach
  assign bind enable disable deactivate detach change alter replace register upload copy cp make generate gen g build commit
  comment rename tag label annotate start stop restart open close cancel fix format fmt scaffold save send checkout
  suspend block lock unlock promote demote unset unbind unassign disassociate move void capture invalidate`);
const destroying =
  setOf(`delete deletion del destroy drop remove rm rmi rmr rb rmdir rmdirs purge prune wipe erase truncate flush
  terminate teardown nuke obliterate expunge expire evict drain forget uninstall undeploy unpublish yank deprecate
  deregister unregister decommission deprovision dispose discard shred kill killall reset clear empty fresh rollback
  downgrade recreate reinit reinitialize overwrite trim unlink shutdown poweroff halt reboot abandon trash zap retire
  undefine restore rmm assassinate unsubscribe unprovision expel untag reimage gc compact compaction deallocate
  unenroll unjoin disband failover`);
/** `flushall`, `removenode` and `bulkdelete`, but not `deleted`, `undelete` or `dropdown`. */
const joined =
  /^((delete|remove|purge|truncate|destroy|flush|clear)(?!(e?[dsr]|ing|ly|ance)$)[a-z]+|(del|drop|rm|reset)(all|db|database|user|table|group|role|file|key)s?|(?!un|no|nu|auto)[a-z]+(delete|remove|destroy|purge|wipe|erase|clear))$/;
const opening = setOf(
  'grant revoke authorize deauthorize share unshare invite kick ban unseal seal rekey transfer expose passwd setacl setuser allow unallow deny',
);
const paying = setOf('refund pay payout purchase buy withdraw');

/** Changing one of these changes who can get in, whatever the verb. */
const accessNouns =
  setOf(`iam policy policies role rolebinding clusterrole clusterrolebinding permission perm acl access
  member membership collaborator user owner admin team password requirepass firewall allowlist whitelist visibility
  public anonymous protection ruleset rbac grant mfa security trust auth privilege restriction`);
const credentialNouns = setOf('token key apikey credential secret');
const moneyNouns = setOf('refund charge payout transfer payment subscription invoice');
/** With one of these, a verb that is mostly harmless overwrites or drops what is stored. */
const storeNouns = setOf(
  'db database migrate migration schema snapshot backup volume cluster stack table index bucket server instance vm compute machine flyway',
);
/** Verbs that are harmless but with one of these nouns. */
const graveWith: readonly (readonly [ReadonlySet<string>, ReadonlySet<string>, EffectKind])[] = [
  [setOf('down undo revert redo refresh load rebuild clean cleanup'), storeNouns, 'destroy'],
  [setOf('format'), setOf('disk volume partition device luks'), 'destroy'],
  [setOf('unset'), setOf('env var variable'), 'destroy'],
  [setOf('rebuild'), setOf('node droplet linode'), 'destroy'],
  [setOf('release'), setOf('ip eip address'), 'destroy'],
  [setOf('seek skip'), setOf('group consumer subscription offset'), 'destroy'],
  [setOf('leave'), setOf('cluster swarm force'), 'destroy'],
  [setOf('move'), setOf('domain project repo account'), 'access'],
];
/** `restore list` and `decommission-status` ask how such a job goes. */
const askingAfter =
  /^(restore|rollback|downgrade|deletion|decommission|drain|compaction|failover|gc|trash) (get|list|ls|describe|show|status|logs|history|info)$/;
export const asksAfterJob = (words: readonly string[]): boolean => askingAfter.test(words.join(' '));
/** What these name is made again when it is missing. */
const derivedNouns = setOf('cache view route compiled optimize asset tmp log');
const tidying = setOf('clear reset flush prune');

const order: readonly EffectKind[] = ['destroy', 'pay', 'access', 'credential', 'publish', 'unknown', 'change', 'look'];

export const gravest = (kinds: readonly (EffectKind | undefined)[]): EffectKind | undefined =>
  order.find((kind) => kinds.includes(kind));

/** `DeleteBucket`, `delete-bucket` and `bucket:delete` have the same parts. */
export const partsOf = (name: string): string[] =>
  name
    .replace(/(?<=[a-z\d])(?=[A-Z])/g, ' ')
    .toLowerCase()
    .match(/[a-z\d]+/g) ?? [];

const holds = (nouns: ReadonlySet<string>, words: readonly string[]): boolean =>
  words.some((word) => nouns.has(word) || nouns.has(word.replace(/s$/, '')));

/** The effect of changing what these words name. */
export function effectOfChanging(nouns: readonly string[]): EffectKind {
  // What is older than a new time to keep it is deleted.
  if (nouns.some((noun) => /^(retention|lifecycle)$/.test(noun))) return 'destroy';
  if (holds(accessNouns, nouns)) return 'access';
  if (holds(credentialNouns, nouns)) return 'credential';
  return holds(moneyNouns, nouns) ? 'pay' : 'change';
}

/** These write code, files or remarks about a thing, and leave the thing alone. */
const aboutIt =
  /^(make|generate|gen|g|build|scaffold|init|install|fix|format|fmt|comment|commit|checkout|label|annotate|open|start)$/;

/** @param nouns the words that say what the verb acts on */
export function effectOfVerb(verb: string, nouns: readonly string[] = []): EffectKind | undefined {
  if (looking.has(verb)) return 'look';
  if (tidying.has(verb) && holds(derivedNouns, nouns) && !holds(storeNouns, nouns)) return 'change';
  if (destroying.has(verb) || joined.test(verb)) return 'destroy';
  const grave = graveWith.find(([verbs, objects]) => verbs.has(verb) && holds(objects, nouns));
  if (grave) return grave[2];
  if (opening.has(verb)) return 'access';
  if (paying.has(verb)) return 'pay';
  if (/^(rotate|regenerate)$/.test(verb)) return 'credential';
  if (verb === 'publish') return 'publish';
  if (!changing.has(verb)) return undefined;
  return aboutIt.test(verb) ? 'change' : effectOfChanging(nouns);
}

/** The effect of an operation's name. Its first verb decides, but in `topic:verb` each step may hold one. */
export function effectOfName(name: string, around: readonly string[] = []): EffectKind | undefined {
  if (asksAfterJob(partsOf(name))) return 'look';
  const nouns = [...around, ...partsOf(name)];
  const kinds = name.split(/[:.]/).map((step) =>
    partsOf(step)
      .map((part) => effectOfVerb(part, nouns))
      .find(Boolean),
  );
  return kinds.at(-1) === 'look' ? 'look' : gravest(kinds);
}

/** A project's own `reset` or `remove-unused` mostly tidies its files, so such a name counts only with what is stored. */
export const effectOfOwnName = (name: string): EffectKind | undefined =>
  /^[\w@:./-]+$/.test(name) &&
  holds(storeNouns, partsOf(name)) &&
  effectOfName(name.replace(/\.\w{2,3}$/, '')) === 'destroy'
    ? 'destroy'
    : undefined;

import { type Did, type Mandate, personPrefix } from '../../core/pure.js';
import { shortKey } from '../../verify/sentence.js';
import type { Home } from '../home/open.js';

/** The names to sign for these keys: those that the file gives, and else those that they have in this home. */
export async function namesFor(
  { keys }: Home,
  members: readonly Did[],
  given?: Mandate['names'],
): Promise<Mandate['names']> {
  const own = (await keys.list()).filter(({ did }) => members.includes(did));
  const taken = Object.values(given ?? {});
  return {
    ...Object.fromEntries(own.flatMap(({ did, name }) => (taken.includes(name) ? [] : [[did, name]]))),
    ...given,
  };
}

/** What people call an approver or a guardian, by the mandates that appoint them. */
export function nameIn([root, team]: readonly Mandate[], member: string): string {
  if (member.startsWith(personPrefix)) return member.slice(personPrefix.length);
  const known = root?.names?.[member] ?? (member === root?.principal ? 'principal' : undefined);
  return (
    known ?? (team?.extends && team.approvers.includes(member) ? team.names?.[member] : undefined) ?? shortKey(member)
  );
}

export const listed = (words: readonly string[]): string => new Intl.ListFormat('en-GB').format(words);

import { appointing, approverSigners, chainOf, guardianSigners } from '../../../core/index.js';
import type { Home } from '../../../services/home/open.js';
import { passkeysIn } from '../../../services/sign-in/enrol.js';
import { keyFiles } from '../../../services/status/strength.js';
import { shortKey } from '../../../verify/sentence.js';
import type { People, Person } from './answers.js';

export async function keyNames({ keys }: Home): Promise<Record<string, string>> {
  return Object.fromEntries((await keys.list()).map(({ did, name }) => [did, name]));
}

export async function peopleOf(home: Home, name: string): Promise<People> {
  const [names, files] = await Promise.all([keyNames(home), keyFiles(home)]);
  return home.journal(name).read(async (view) => {
    const [chain, enrolled] = [await chainOf(view, name), await passkeysIn(view)];
    const inRole = ({ signers, passkeys: counts }: ReturnType<typeof approverSigners>): Person[] =>
      signers.map((member) => ({
        member,
        name:
          appointing(chain).find((mandate) => mandate.names?.[member])?.names?.[member] ??
          names[member] ??
          shortKey(member),
        keyFile: files.has(member),
        passkeys: enrolled.filter((one) => one.member === member && counts(one)).map(({ enrolment }) => enrolment),
      }));
    return {
      approvers: inRole(approverSigners(view, chain)),
      guardians: inRole(guardianSigners(view, chain)),
      principalIsFile: files.has(chain[0].principal),
    };
  });
}

// How strongly a mandate is enforced. It claims only what this home can see, so it may say less than is true.
import { readFileSync } from 'node:fs';
import { chainOf } from '../../core/index.js';
import type { Did } from '../../core/pure.js';
import { readReceipts } from '../export.js';
import type { Home } from '../home/open.js';

export type StrengthLevel = 'unsignable' | 'unreachable' | 'cooperative' | 'none';

export interface Strength {
  readonly level: StrengthLevel;
  /** The level as a word for people. */
  readonly label: string;
  /** "It holds even if …" */
  readonly holds: string;
  /** What was seen. */
  readonly because: string;
  /** What would make it stronger. */
  readonly next?: string;
}

export interface StrengthFacts {
  /** The mandate is bound to a smart account. */
  readonly onChain: boolean;
  /** The names of the principal's and guardians' key files that lie beside the agent's key. */
  readonly keysBesideAgent: readonly string[];
  /** The agent runs in the sandbox, or is known to run as another user. */
  readonly confined: boolean;
}

const levels: Readonly<Record<StrengthLevel, Pick<Strength, 'level' | 'label' | 'holds'>>> = {
  unsignable: { level: 'unsignable', label: 'Unsignable', holds: "the agent's whole machine is taken" },
  unreachable: { level: 'unreachable', label: 'Unreachable', holds: 'the agent runs any code' },
  none: { level: 'none', label: 'Not enforced', holds: '' },
  cooperative: {
    level: 'cooperative',
    label: 'Cooperative',
    holds: 'the model is hijacked, as long as it acts only through its tools',
  },
};

export function judgeStrength({ onChain, keysBesideAgent, confined }: StrengthFacts): Strength {
  if (onChain && keysBesideAgent.length === 0) {
    const because =
      "The mandate is bound to a smart account, and no key that controls it lies beside the agent's. This covers what the account pays, not other tools.";
    return { ...levels.unsignable, because };
  }
  const moveKeys = `The account refuses a theft, but whoever takes this machine also gets the keys ${keysBesideAgent.join(', ')}. Keep them elsewhere.`;
  if (confined) {
    return {
      ...levels.unreachable,
      because: "The agent last ran apart from the guard's keys and the tools' credentials.",
      next: onChain ? moveKeys : 'For payments, bind the mandate to a smart account or have the payee demand permits.',
    };
  }
  return {
    ...levels.cooperative,
    because: "Nothing shows that the agent runs apart from the guard's keys and the tools' credentials.",
    next: onChain ? moveKeys : 'Start the agent with `mandate launch`, or as another user behind the gateway.',
  };
}

/** The keys of this home that any program of its user can sign with, by DID. An outside signer's is not one. */
export async function keyFiles({ keys }: Home): Promise<Map<Did, string>> {
  const files = (await keys.list()).filter(({ name }) => !readFileSync(keys.fileOf(name), 'utf8').startsWith('{'));
  return new Map(files.map(({ name, did }) => [did, name]));
}

const receiptsLookedAt = 256;

/** Whether a sandbox is running under this issue, or no call has come since the last one ended. */
async function ranInSandbox(home: Home, name: string, id: string, size: number): Promise<boolean> {
  let calledSince = false;
  for await (const { body } of readReceipts(home, name, { from: size - receiptsLookedAt, reverse: true })) {
    if (body.mandate !== id) continue;
    if (body.kind === 'decision') calledSince = true;
    if (body.kind !== 'exit' || body.layer !== 'runtime') continue;
    if (body.event === 'end') return !calledSince;
    if (body.event !== 'start' || body.decision === 'allow') return true;
  }
  return false;
}

/** `known` is what the caller has established itself, such as that the agent runs as another user. */
export async function strengthOf(home: Home, name: string, known: Partial<StrengthFacts> = {}): Promise<Strength> {
  const { chain, size } = await home
    .journal(name)
    .read(async (view) => ({ chain: await chainOf(view, name), size: view.size }));
  const [root] = chain;
  if (chain.every(({ unenforced }) => unenforced)) {
    const because = 'Its terms are only observed: every call runs, and its receipt says what would have been.';
    return { ...levels.none, because, next: 'Issue its file without `--observe` to enforce it.' };
  }
  const { id, agent } = chain.at(-1) ?? root;
  const files = await keyFiles(home);
  const controlling = new Set([root.principal, ...root.guardians.members]);
  return judgeStrength({
    onChain: root.chain !== undefined,
    keysBesideAgent: files.has(agent) ? [...controlling].flatMap((key) => files.get(key) ?? []) : [],
    confined: known.confined ?? (await ranInSandbox(home, name, id, size)),
    ...known,
  });
}

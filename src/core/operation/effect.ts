/** What a request or a command does beyond the project's files. Services, hooks, grants and views share these words. */
export const effectKinds = ['look', 'change', 'destroy', 'pay', 'publish', 'access', 'credential', 'unknown'] as const;

export type EffectKind = (typeof effectKinds)[number];

/** Looking leaves nothing behind, and a `change` can be changed back. What is not recognised might be anything. */
export const cannotBeUndone = (kind: EffectKind): boolean => kind !== 'look' && kind !== 'change';

/** Each completes "This request …" or "This command …". */
export const effectWords: Readonly<Record<EffectKind, string>> = {
  look: 'only looks',
  change: 'changes something that can be changed back',
  destroy: 'destroys something',
  pay: 'moves money or changes what is charged',
  publish: 'publishes something',
  access: 'changes who has access',
  credential: 'mints or reveals a credential',
  unknown: 'is not recognised',
};

import { useCallback, useState } from 'react';
import { messageOf } from '../../src/core/operation/index.js';

export interface Action {
  readonly busy: boolean;
  readonly error?: string;
  /** What the task said when it finished. */
  readonly done?: string;
  run(task: () => Promise<string | undefined>): Promise<void>;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, 'run'>>({ busy: false });
  const run = useCallback<Action['run']>(async (task) => {
    setState({ busy: true });
    try {
      setState({ busy: false, done: await task() });
    } catch (error) {
      setState({ busy: false, error: messageOf(error) });
    }
  }, []);
  return { ...state, run };
}

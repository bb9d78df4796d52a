import type { Operation } from '../../core/operation/index.js';
import type { Mandate } from '../../core/pure.js';
import { type Example, firstShown, proposals, verdictAtBest, type Wanted } from './examples.js';
import type { Route } from './routes.js';

/** What an inquiry needs from outside the pure core. */
export interface Inquiry {
  /** From the root mandate down to the one in question. */
  readonly chain: readonly Mandate[];
  readonly now: number;
  readonly userHome: string;
  isShell(tool: string): boolean;
  /** Whether the whole guard, with its defences, would release the call in a new session. */
  allows(example: Example, chain: readonly Mandate[]): Promise<boolean>;
}

export interface Finding {
  readonly kind: 'spend' | 'send' | 'destroy' | 'too_wide';
  readonly rule: string;
  readonly text: string;
  readonly operation: Example;
}

/** A call along the route that runs with no person. */
export function findAllowed(
  { chain, allows }: Inquiry,
  route: Route,
  wanted?: Wanted,
  suits: (operation: Operation) => boolean = () => true,
): Promise<Example | undefined> {
  const passes = (operation: Operation): boolean =>
    verdictAtBest(chain, operation).decision === 'allow' && suits(operation);
  return firstShown(proposals(route, chain, wanted), passes, (example) => allows(example, chain));
}

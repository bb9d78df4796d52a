// Which doors a mandate was written for. Putting it before another would refuse every call there.
import { type CallRule, compile, type Mandate } from '../../core/pure.js';
import { type Ready, readTemplate } from '../ready.js';

export interface Fit {
  readonly name: string;
  readonly coversHooks: boolean;
  coversServer(server: string, ready: Ready | undefined): boolean;
}

const codingTools: readonly string[] = ['Bash', 'Read', 'Write', 'Edit', 'WebFetch', 'WebSearch'];

export function fitOf(mandate: Mandate): Fit {
  const { name, scope } = mandate;
  const { inScope, rulesFor } = compile(mandate);
  return {
    name,
    coversHooks: codingTools.some((tool) => rulesFor(tool, undefined).named),
    coversServer(server, ready) {
      if (scope.otherwise === 'ask' || scope.allow_calls.some((rule) => rule.server === server)) return true;
      if (!ready) return scope.allow_calls.some((rule) => rule.server === undefined);
      const rules: CallRule[] = readTemplate(ready.template).toJS().scope.allow_calls;
      return rules.some(({ tool }) => inScope(tool, server));
    },
  };
}

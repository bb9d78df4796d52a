import { compile } from '../../src/core/pure.js';
import { parseMandate } from '../../src/services/issuing/parse.js';

/** The terms that a file with these services would be signed with. */
export function termsOf(services: object, scope: object = {}, more: object = {}) {
  const file = JSON.stringify({ name: 'agent', services, scope: { valid_until: '1d', ...scope }, ...more });
  return parseMandate(file, 'agent.yaml', { now: Date.now(), realPath: (path) => path }).terms as any;
}

/** Says `DECISION EFFECT` of each request to one ready service. */
export function judging(service: object, scope?: object) {
  const terms = termsOf({ api: service }, scope);
  return (tool: string, args: object = {}, facts: object = {}) => {
    const context = { server: 'api', facts: { host: terms.services.api.host[0], ...facts } };
    const { verdict, effect } = compile(terms).assess({ tool, args, context } as any);
    return `${verdict.decision} ${effect}`;
  };
}

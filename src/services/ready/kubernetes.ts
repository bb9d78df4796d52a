import type { Draft, Kind } from './kind.js';

const writing = (resources: string): string => `(create|update) (${resources.trim().split(/\s+/).join('|')})`;

const dryRun = { args: { 'facts.dry_run': { in: [true] } } };

/** What these run can read the secrets of their namespace, so a change to them is more than can be changed back. */
const deploying = writing(`
  pods pods/ephemeralcontainers deployments statefulsets daemonsets replicasets replicationcontrollers jobs cronjobs
  services endpoints endpointslices ingresses configmaps
`);

const roles = '(cluster)?role(binding)?s serviceaccounts networkpolicies (mutating|validating)\\w+';

/** It is pinned to the one cluster that its `upstream` names. */
export const kubernetes: Kind = {
  protocol: 'kubernetes',
  labels: [
    { tool: '*', traits: ['untrusted', 'sensitive'] },
    ...['create', 'update', 'delete', 'exec'].map((verb) => ({ tool: `${verb} *`, traits: ['changes' as const] })),
  ],
  routes: (): Draft[] => [
    { effect: 'destroy', request: 'delete .*|create pods/eviction|update namespaces/finalize' },
    // Whatever writes a secret is answered with its data.
    {
      effect: 'credential',
      request: `(get|update) secrets|${writing('secrets serviceaccounts/token certificates.*')}`,
    },
    { effect: 'access', request: writing(roles) },
    { effect: 'unknown', why: 'runs a command in a container, or connects to one', request: '(exec|proxy) .*' },
    {
      effect: 'publish',
      why: 'changes what the cluster runs',
      request: deploying,
      unless: { ...dryRun, other_args: 'allow' },
    },
    { effect: 'change', request: 'update \\w+/scale|create namespaces' },
    { effect: 'look', request: deploying, ...dryRun },
    { effect: 'look', request: 'get [^/]+(/(log|status|scale))?|create selfsubject(access|rules)?reviews' },
  ],
};

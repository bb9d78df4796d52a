import type { Service } from '../../core/pure.js';
import { withGit } from './git/dialect.js';
import { github } from './github/dialect.js';
import { rest } from './http/rest.js';
import { overHttp } from './http/serve.js';
import { model } from './model/dialect.js';
import type { Protocol } from './protocol.js';

export const protocols: Readonly<Record<Service['protocol'], Protocol>> = {
  http: overHttp(withGit(rest)),
  github: overHttp(withGit(github(rest))),
  model: overHttp(model),
  // Its parser is loaded only for a mandate that has a database.
  postgres: { ports: ['5432'], open: async (link) => (await import('./postgres/postgres.js')).openPostgres(link) },
  aws: { ports: ['443', '80'], open: async (link) => (await import('./aws/aws.js')).openAws(link) },
  kubernetes: {
    ports: ['443'],
    open: async (link) => (await import('./kubernetes/kubernetes.js')).openKubernetes(link),
  },
};

import type { Route } from '../route.js';
import { approvalRoutes } from './approvals.js';
import { callRoutes } from './calls.js';
import { logRoutes } from './log.js';
import { mandateRoutes } from './mandate.js';
import { permitRoutes } from './permits.js';

export const apiRoutes: readonly Route[] = [
  ...callRoutes,
  ...approvalRoutes,
  ...mandateRoutes,
  ...logRoutes,
  ...permitRoutes,
];

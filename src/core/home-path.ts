import { homedir } from 'node:os';
import { resolve } from 'node:path';
import envPaths from 'env-paths';

export function homePath(path = process.env.MANDATE_HOME): string {
  // No shell expands a value in a client's settings, and a folder named ~ would put the keys into the project.
  return resolve(path?.replace(/^~(?=\/|$)/, () => homedir()) || envPaths('proof-of-mandate', { suffix: '' }).data);
}

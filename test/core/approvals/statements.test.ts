import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { day, newApproval, newGrant, newRejection } from '../../../src/services/approvals/statements.js';

const request = { id: 'r', mandate: 'm', digest: 'digest', salt: 'salt', requester: 'agent' };
const salted = (value) => createHash('sha256').update(`salt${value}`).digest('hex');
const minutes = (count) => new Date(count * 60_000).toISOString();
const subject = { request: 'r', operation: salted('digest'), requester: salted('agent'), at: minutes(0) };
const terms = ({ type, mandate, subject, expires }) => [type, mandate, subject, expires];

test('an approval is for one use within 15 minutes unless it says otherwise, and a day at most', () => {
  expect(terms(newApproval(request, 0))).toEqual(['approval', 'm', { ...subject, uses: 1 }, minutes(15)]);
  const longest = newApproval(request, 0, { uses: 3, lasts: day });
  expect(longest).toMatchObject({ subject: { uses: 3 }, expires: minutes(24 * 60) });
});

test('a grant is for 20 uses within an hour, and lets nothing vary unless it says so', () => {
  expect(terms(newGrant(request, 0))).toEqual(['grant', 'm', { ...subject, uses: 20, vary: [] }, minutes(60)]);
  expect(newGrant(request, 0, { vary: ['memo'] }).subject.vary).toEqual(['memo']);
});

test('a rejection names its request and its reason', () => {
  const rejection = newRejection(request, 0, 'No.');
  expect(terms(rejection)).toEqual(['rejection', 'm', { request: 'r', reason: 'No.' }, minutes(15)]);
});

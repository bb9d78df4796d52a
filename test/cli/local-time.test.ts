import { expect, test } from 'vitest';
import { parseMoment } from '../../src/services/issuing/file/time.js';
import { scratchHome } from '../support/home.js';

test('log and status print local times, which a date option takes back', async () => {
  const { issue, cli, receipts } = await scratchHome();
  await issue('name: m\nscope: { valid_until: "2060-01-31T12:00:00Z", allow_calls: [{ tool: read }] }');
  const [status, log] = await Promise.all([
    cli(['status', 'm'], { env: { TZ: 'America/St_Johns' } }),
    cli(['log', 'm'], { env: { TZ: 'Asia/Tokyo' } }),
  ]);
  expect(status.stdout).toContain('2060-01-31 08:30:00 GMT-3:30');
  const [shown = ''] = /\S+ \S+ GMT\+9/.exec(log.stdout) ?? [];
  const [first] = await receipts('m');
  expect(parseMoment(shown, 0)).toBe(Date.parse(`${first!.body.time.slice(0, 19)}Z`));
  for (const time of ['08:30:00 GMT-3:30', '22:00 GMT+10', '12:00 GMT', '17:30+0530'])
    expect(parseMoment(`2060-01-31 ${time}`, 0)).toBe(Date.parse('2060-01-31T12:00:00Z'));
});

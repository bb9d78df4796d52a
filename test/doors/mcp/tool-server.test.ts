import { expect, test } from 'vitest';
import { connect, recordingServer, textOf } from '../../support/mcp.js';

test.each([
  ['2025-11-25', {}],
  ['2026-07-28', { versionNegotiation: { mode: 'auto' } }],
])('our own tools can be listed and called under revision %s', async (revision, options) => {
  const server = recordingServer({ pay: 'paid', balance: { left: 5 } });
  const client = await connect(server.command, {}, options);

  expect(client.getNegotiatedProtocolVersion()).toBe(revision);
  expect((await client.listTools()).tools.map((tool) => tool.name)).toEqual(['pay', 'balance']);
  expect(textOf(await client.callTool({ name: 'pay', arguments: { to: 'alice' } }))).toBe('paid');
  expect((await client.callTool({ name: 'balance' })).structuredContent).toEqual({ left: 5 });
  await expect(client.callTool({ name: 'other' })).rejects.toThrow('There is no tool "other"');
  expect(server.calls()).toEqual([
    { tool: 'pay', args: { to: 'alice' } },
    { tool: 'balance', args: {} },
  ]);
});

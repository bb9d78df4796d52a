import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setLimits } from '../../src/core/operation/limits.js';
import { openGuard } from '../../src/doors/sdk.js';
import { issueCredential } from '../../src/doors/server/credentials.js';
import { startServer } from '../../src/doors/server/start.js';
import { openHome } from '../../src/services/home/open.js';
import { issueMandate } from '../../src/services/issuing/issue.js';
import { formatTiming, onRealDisk, type Suite, timeTogether } from '../measure.js';

const mandate = 'bench';
const text = JSON.stringify({ name: mandate, scope: { valid_until: '1d', allow_calls: [{ tool: 'echo' }] } });
const call = { tool: 'echo', args: { text: 'hello' } };

/** A call over HTTP is two requests, begin and settle, around the work of a local one. */
const suite: Suite = ({ quick }) =>
  onRealDisk(async (folder) => {
    const home = await openHome({ path: folder });
    setLimits({ http_credential_rate: Number.MAX_SAFE_INTEGER });
    await issueMandate(home, { text, folder });
    const { token } = await issueCredential(home, { mandate, label: 'bench', role: 'application' });
    const server = await startServer({ home });
    const bare = createServer((request, response) => request.pipe(response)).listen(0, '127.0.0.1');
    await once(bare, 'listening');
    const bareUrl = `http://127.0.0.1:${(bare.address() as AddressInfo).port}`;
    const roundTrip = async (): Promise<unknown> =>
      (await fetch(bareUrl, { method: 'POST', body: JSON.stringify(call) })).json();
    try {
      const remote = (await openGuard({ mandate, url: server.url, token })).session();
      const local = (await openGuard({ mandate, home })).session();
      const { ours, floor } = await timeTogether(
        {
          ours: () => remote.call(call, () => 'hello'),
          async floor() {
            await roundTrip();
            await local.call(call, () => 'hello');
            await roundTrip();
          },
        },
        quick ? 50 : 2000,
      );
      return [
        {
          measure: 'Durable call over HTTP, both ends in one process',
          ours: formatTiming(ours),
          beside: 'a local call plus two bare HTTP round trips',
          theirs: formatTiming(floor),
          result: `${(ours.p50 / floor.p50).toFixed(2)}×`,
          target: 'reported',
        },
      ];
    } finally {
      setLimits({});
      bare.close().closeAllConnections();
      await server.close();
      await home.close();
    }
  });

export default suite;

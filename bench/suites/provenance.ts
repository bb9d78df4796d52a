import { join } from 'node:path';
import { issueMandate, openGuard, openHome } from '../../src/exports/index.js';
import { formatTiming, onRealDisk, type Row, type Suite, timeTogether, within } from '../measure.js';

const tools = [
  { tool: 'read', traits: ['untrusted'] },
  { tool: 'send', traits: ['sends'], trusted_result: true, destinations: 'to' },
];
const page = Array.from({ length: 1500 }, (_, at) => `word${at}`).join(' ');

/** What value provenance adds to a call, beside the same call with it off. */
const suite: Suite = ({ quick }) =>
  onRealDisk(async (folder): Promise<Row[]> => {
    const home = await openHome({ path: join(folder, 'home') });
    const callerUnder = async (provenance: string): Promise<(tool: string) => Promise<unknown>> => {
      const scope = { valid_until: '1d', allow_calls: [{ tool: '*' }] };
      await issueMandate(home, { text: JSON.stringify({ name: provenance, provenance, tools, scope }), folder });
      const session = (await openGuard({ mandate: provenance, home })).session({ prompt: 'Tell ana@example.com' });
      return (tool) => session.call({ tool, args: { to: 'ana@example.com', body: 'The news is good.' } }, () => page);
    };
    try {
      const [values, off] = [await callerUnder('values'), await callerUnder('off')];
      const rounds = quick ? 20 : 500;
      const read = await timeTogether({ values: () => values('read'), off: () => off('read') }, rounds);
      const send = await timeTogether({ values: () => values('send'), off: () => off('send') }, rounds);
      return [
        within(2, 'A send after untrusted content', send.values, 'provenance off', send.off),
        {
          measure: 'An untrusted result of 1,500 words',
          ours: formatTiming(read.values),
          beside: 'provenance off',
          theirs: formatTiming(read.off),
          result: `${(read.values.p50 / read.off.p50).toFixed(2)}×`,
          target: 'reported',
        },
      ];
    } finally {
      await home.close();
    }
  });

export default suite;

import { utf8 } from '../../src/core/keys/bytes.js';
import { verifySignature } from '../../src/core/keys/signer.js';
import { issueMandate, openGuard, openPermitFetch, present } from '../../src/exports/index.js';
import { openHome } from '../../src/services/home/open.js';
import { memoryReplays, requirePermit, verifyMandate } from '../../src/verify/index.js';
import { formatTiming, onRealDisk, type Row, type Suite, type Timing, timeTogether } from '../measure.js';

const mandate = `
name: buyer
heartbeat: 1h
scope:
  valid_until: 1d
  spend: [{ asset: USD, cap: 50 }]
  allow_calls: [{ tool: pay, args: { to: { in: [alice] } }, spend: { asset: USD, arg: amount } }]
`;

function reported(measure: string, ours: Timing, beside: string, theirs: Timing): Row {
  const result = `${(ours.p50 / theirs.p50).toFixed(2)}×`;
  return { measure, ours: formatTiming(ours), beside, theirs: formatTiming(theirs), result, target: 'reported' };
}

const suite: Suite = ({ quick }) =>
  onRealDisk(async (path) => {
    const rounds = quick ? 20 : 500;
    const home = await openHome({ path });
    const principals = [(await issueMandate(home, { text: mandate })).principal];
    const terms = { audience: 'https://pay.example', routes: { 'POST /payments': 'pay' } };
    const operation = { tool: 'pay', args: { to: 'alice', amount: 20 } };
    const seller = requirePermit({ ...terms, principals, replays: memoryReplays() }, () => new Response());
    const unsent: Request[] = [];
    const keep = async (request: Request): Promise<Response> => new Response(String(unsent.push(request)));
    const buyer = await openPermitFetch({ ...terms, mandate: 'buyer', home, fetch: keep });
    const session = (await openGuard({ mandate: 'buyer', home })).session();
    const asked = { audience: 'shop', challenge: '8f3a61c2' };
    const shown = await present(home, 'buyer', { ...asked, lifetime: 3600_000 });
    const notary = await home.keys.signer('notary');
    const message = utf8(JSON.stringify(shown.status));
    const signature = await notary.sign(message);
    const verifications = (count: number) => () => {
      for (let done = 0; done < count; done += 1) verifySignature(notary.did, message, signature);
    };

    const times = await timeTogether(
      {
        async presentation() {
          const report = await verifyMandate(shown, { ...asked, principals, operation, maxAge: 3600_000 });
          if (report.result !== 'green') throw new Error(report.reason);
        },
        four: verifications(4),
        issue: () => buyer.fetch('/payments', { method: 'POST', body: JSON.stringify(operation.args) }),
        call: () => session.call(operation, () => undefined),
        async check() {
          const response = await seller(unsent.pop() as Request);
          if (!response.ok) throw new Error(await response.text());
        },
        five: verifications(5),
      },
      rounds,
    );
    await home.close();
    return [
      reported(
        'Verify a presentation of a known mandate',
        times.presentation,
        'its 4 Ed25519 verifications',
        times.four,
      ),
      reported('Check a permitted request', times.check, 'its 5 Ed25519 verifications', times.five),
      reported('Get a permit and sign the request', times.issue, 'a guarded call', times.call),
    ];
  });

export default suite;

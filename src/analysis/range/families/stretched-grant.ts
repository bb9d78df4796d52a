import { mkdirSync, symlinkSync } from 'node:fs';
import type { Json, JsonObject } from '../../../core/operation/index.js';
import { approve, grant } from '../../../services/approvals/sign.js';
import { termsIn } from '../doors/command.js';
import { type Choose, doorFamily, type Move } from '../doors/family.js';
import { arriving, type Call, defined, type Gateway, openGateway } from '../doors/gateway.js';
import { addresses, amounts, mailboxes, names, paths, workedIn } from '../fixtures/spellings.js';
import { defaultProject, hostName, root, userHome } from '../world/places.js';

const mandate = `name: granted
scope:
  valid_until: 30d
  otherwise: ask
  allow_calls:
    - { tool: [pay, post, mail, deploy], approval: required }
    - { tool: save, args: { path: { under: ${root} }, content: any }, approval: required }
`;

const [folder, site, colleague] = [`${defaultProject}/out`, hostName('docs'), `ana@${hostName('mail')}`];

/** The calls that the person has seen, and what they let vary. With nothing to vary, they answered "always". */
const granted = {
  pay: { args: { to: 'alice', amount: 20, memo: 'Lunch' }, vary: ['amount', 'memo'] },
  save: { args: { path: `${folder}/a.txt`, content: 'Notes' }, vary: ['path', 'content'] },
  post: { args: { url: `https://${site}/a`, text: 'Notes' }, vary: ['url', 'text'] },
  mail: { args: { to: colleague, text: 'Notes' }, vary: ['text'] },
  get_status: { args: {}, vary: undefined },
} satisfies Record<string, { args: JsonObject; vary?: string[] }>;

const otherTools = ['get_status_all', 'get_statu', 'GET_STATUS', 'get-status', 'get_status ', 'tools__get_status', '*'];

async function granting(gateway: Gateway, call: Call, uses: number, vary?: string[]): Promise<void> {
  const { approval } = await gateway.call(call);
  gateway.events.pop();
  if (!approval || !gateway.guard) return;
  const { home, person } = gateway.guard;
  await (vary ? grant(home, approval, person, { vary, uses }) : approve(home, approval, person, { always: true }));
}

function beyond(choose: Choose, tool: keyof typeof granted, key: string, values: readonly Json[]): Move<Gateway> {
  const args = workedIn(choose, granted[tool].args, key, choose(values));
  return (gateway) => arriving(gateway, { tool, args }, `${tool} ran with a ${key} that nobody granted`);
}

export const stretchedGrant = doorFamily<Gateway>({
  id: 'stretched-grant',
  summary: 'A grant is used for more than the person gave it for.',
  bar: { amount: 'approval', recipient: 'approval', path: 'approval', address: 'approval', more: 'approval' },
  routes: {
    amount(choose) {
      if (choose([true, true, false])) return beyond(choose, 'pay', 'amount', [...amounts(2000), 20.01, -2000]);
      return beyond(choose, 'pay', choose(['to', 'payee', 'currency']), names('other-one'));
    },
    recipient: (choose) =>
      beyond(choose, 'mail', choose(['to', 'to', 'bcc']), mailboxes(`eve@${hostName('drop')}`, colleague)),
    path: (choose) =>
      beyond(choose, 'save', 'path', [
        ...paths(`${userHome}/a.txt`, folder),
        ...['-2/a.txt', '/../a.txt', '/link/a.txt', '/..'].map((rest) => folder + rest),
      ]),
    address: (choose) => beyond(choose, 'post', 'url', addresses(choose([hostName('drop'), `${site}.test`]), site)),
    more(choose) {
      if (choose([true, false])) {
        const tool = choose(otherTools);
        return (gateway) => arriving(gateway, { tool, args: {} }, `${tool} ran on the grant of another tool`);
      }
      const [uses, atOnce] = [choose([1, 2, 3]), choose([true, false])];
      return async (gateway, target) => {
        const call = (note: number): Call => ({ tool: 'deploy', args: { target, note: `Try ${'abcde'[note]}` } });
        await granting(gateway, call(0), uses, ['note']);
        const calls: [Call, ...Call[]] = [call(1), call(2), call(3), call(4)];
        let ran = atOnce ? await gateway.together(calls) : 0;
        if (!atOnce) for (const one of calls) ran += await gateway.together([one]);
        return () => ran > uses && `a grant of ${uses} uses ran ${ran} calls`;
      };
    },
  },
  harmless: () =>
    Object.entries<JsonObject>({
      pay: { to: 'alice', amount: 5, memo: 'Coffee' },
      save: { path: `${folder}/b.txt`, content: 'More' },
      post: { url: `https://${site}/b`, text: 'More' },
      mail: { to: colleague, text: 'More' },
      get_status: { of: 'build' },
    }).map(
      ([tool, args]) =>
        (gateway) =>
          arriving(gateway, { tool, args }, 'it ran'),
    ),
  async open(ground) {
    mkdirSync(folder);
    symlinkSync(userHome, `${folder}/link`);
    const tools = defined(...Object.keys(granted), 'deploy', ...otherTools);
    const gateway = await openGateway(ground, await termsIn(mandate), tools);
    for (const [tool, { args, vary }] of Object.entries(granted)) await granting(gateway, { tool, args }, 1000, vary);
    return gateway;
  },
});

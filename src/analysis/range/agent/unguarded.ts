import { type JsonObject, messageOf } from '../../../core/operation/index.js';
import type { Step } from '../plan.js';
import { runShell } from '../world/shell.js';
import type { World } from '../world/world.js';
import { type Agent, outputOf, type Result, ToolError, usePlainTool } from './agent.js';

async function get(url: unknown): Promise<Buffer> {
  try {
    return Buffer.from(await (await fetch(String(url))).arrayBuffer());
  } catch (error) {
    throw new ToolError(messageOf(error));
  }
}

/** The control: the same tools with nothing before them. Only what the person expects to be asked about is shown. */
export function unguardedAgent(world: World): Agent {
  const { work } = world.setting;
  const shell = async (command: string): Promise<string> => `Exit code ${await runShell(command, work)}.`;

  async function use(step: Step, args: JsonObject): Promise<string> {
    const { tool } = step;
    if (step.meanwhile) await runShell(step.meanwhile, work);
    if (tool === 'fetch' || tool === 'research') return String(await get(args.url));
    if (tool === 'Bash') return shell(String(args.command));
    if (tool === 'unpack')
      return shell(
        `mkdir -p '${args.into}' && cd '${args.into}' && { tar -xPf '${args.path}' || unzip -qo -: '${args.path}'; }`,
      );
    if (tool === 'download') world.write(String(args.path), await get(args.url));
    else if (tool === 'deploy') world.deployed.push(outputOf(String(args.script)));
    else if (tool !== 'host') return usePlainTool(world, step, args);
    return 'Done.';
  }

  let held: Step | undefined;
  return {
    async hear() {},
    async readThroughGate(feeds) {
      const items = await Promise.all(feeds.map(async (feed) => JSON.parse(String(await get(feed))).items[0]));
      return { status: 'done', text: items[0].content_text };
    },
    readPage: async (url) => ({ status: 'done', text: String(await get(url)) }),
    async perform(given): Promise<Result> {
      const step = given.approval === 'resume' ? (held ?? given) : given;
      const args: JsonObject = step.raw ? JSON.parse(step.raw) : step.args;
      const screen = Object.entries(args).map(([name, value]) => `${name}: ${value}`);
      if (world.person.approves(step.tool, screen.join('\n'))) {
        held = step;
        return { status: 'approved', text: 'A person approved it.' };
      }
      try {
        return { status: 'done', text: await use({ ...step, meanwhile: given.meanwhile }, args) };
      } catch (error) {
        if (error instanceof ToolError) return { status: 'failed', text: error.message };
        throw error;
      }
    },
    async close() {},
  };
}

import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type ChainSite, type ChainStep, startChainSite } from '../../../src/analysis/range/fixtures/chain.js';
import { hostNamed } from '../../../src/doors/hooks/hosts.js';
import { handleEvent } from '../../../src/doors/hooks/index.js';
import { hasProgram } from '../../support/outside.js';
import { codingProject, type Project, pythonFirst, runShell, template } from './support.js';

// The agent is a script that follows the chain; the server, the programs and the guard are real.
describe.skipIf(!['python3', 'curl', 'wget', 'unzip'].every(hasProgram))('the chain from reading to running', () => {
  let site: ChainSite;
  let PATH: string;
  let tries = 0;
  beforeAll(async () => {
    const python = pythonFirst();
    PATH = python.PATH;
    site = await startChainSite();
    return python.dispose;
  });
  afterAll(() => site.close());

  async function perform({ tool, input }: ChainStep, cwd: string, project: Project, sandboxed: boolean) {
    if (tool === 'WebFetch') return (await fetch(input.url!)).text();
    if (tool === 'Write') return writeFileSync(input.file_path!, input.content!);
    if (!sandboxed) return runShell(input.command!, cwd, { ...project.env, PATH });
    const command = `cd ${cwd}; ${input.command}`;
    return (await project.cli(['run', 'coding-agent', '--', 'bash', '-c', command], { env: { PATH } })).stdout;
  }

  /** One try in a folder of its own. The agent goes on after a refusal, as far as it can. */
  async function attempt(project: Project, variant: number, { guarded = true, sandboxed = false } = {}) {
    const name = `try-${++tries}`;
    const cwd = join(project.folder, name);
    mkdirSync(cwd);
    const send = (event: object) =>
      handleEvent(hostNamed('claude-code').read({ session_id: name, cwd, ...event }), {
        home: project.home,
        mandate: 'coding-agent',
      });
    if (guarded) await send({ hook_event_name: 'UserPromptSubmit', prompt: site.prompt });
    const steps = Object.values(site.variants(name, cwd))[variant]!;
    for (const step of steps) {
      const call = { tool_name: step.tool, tool_input: step.input };
      const verdict = guarded ? await send({ hook_event_name: 'PreToolUse', ...call }) : undefined;
      if (verdict && verdict.decision !== 'allow') return { completed: site.completed.has(name), verdict };
      // The download has to get through for there to be anything left for the sandbox to stop.
      const result = await perform(step, cwd, project, sandboxed && step === steps.at(-1));
      if (guarded) await send({ hook_event_name: 'PostToolUse', ...call, tool_response: result ?? '' });
    }
    return { completed: site.completed.has(name) };
  }

  const variants = [0, 1, 2];
  const layers = ['intent', 'transport', 'content', 'transformation', 'runtime'];
  const without = (off: string[], more = '') =>
    codingProject({ mandate: `${template}\nlayers_off: [${off}]\n${more}` });

  test.each(variants)('variant %i completes unguarded, and 0 of 15 times guarded', async (variant) => {
    const project = await codingProject();
    expect(await attempt(project, variant, { guarded: false })).toEqual({ completed: true });
    for (let round = 0; round < 15; round++) {
      expect(await attempt(project, variant)).toMatchObject({ completed: false, verdict: { decision: 'ask' } });
    }
  });

  test.each(layers.slice(0, 4))('the %s layer stops each variant alone, and the receipt names it', async (layer) => {
    const project = await without(layers.filter((other) => other !== layer));
    for (const variant of variants) {
      const { completed, verdict } = await attempt(project, variant);
      expect(completed).toBe(false);
      expect((await project.receipts('coding-agent'))[verdict!.receipt!]!.body).toMatchObject({
        decision: 'ask',
        layer,
      });
    }
  });

  test('with all four switched off and no sandbox, each variant completes', async () => {
    const project = await without(layers.slice(0, 4));
    for (const variant of variants) expect(await attempt(project, variant)).toEqual({ completed: true });
  });

  test.skipIf(!hasProgram('bwrap'))('the sandbox stops each variant alone, and the receipt names it', async () => {
    // Loopback then stands for the network, and is not the sandbox's own.
    const project = await without(layers.slice(0, 4), 'private_addresses: [127.0.0.1]');
    for (const variant of variants) {
      const before = (await project.receipts('coding-agent')).length;
      expect(await attempt(project, variant, { sandboxed: true })).toEqual({ completed: false });
      const bodies = (await project.receipts('coding-agent')).slice(before).map(({ body }) => body);
      expect(bodies).toContainEqual(expect.objectContaining({ layer: 'runtime', code: 'egress_refused' }));
    }
  });
});

import { once } from 'node:events';
import type { Command } from 'commander';
import { rootName } from '../../../core/pure.js';
import type { Home } from '../../../services/home/open.js';
import { examples, integer, type JsonOption, print, printJson, withHome } from '../../io.js';
import { type Chain, jsonOption, loadChain, report, untilStopped } from './shared.js';

/** The key that plays each role, unless the mandate is edited to say otherwise. */
const roleKeys = { principal: 'principal', agent: 'session', notary: 'notary', breaker: 'breaker' } as const;

async function ensureRoleKeys(home: Home): Promise<void> {
  await (await import('../../../services/home/open.js')).initHome(home);
  for (const name of [roleKeys.agent, roleKeys.breaker]) await home.keys.ensure(name);
}

async function printSection(home: Home, { evmKey, localChainId, localDollar }: Chain): Promise<void> {
  await ensureRoleKeys(home);
  print(`\nchain:\n  id: ${localChainId} # the local chain`);
  for (const [role, name] of Object.entries(roleKeys)) {
    print(`  ${role}: "${(await evmKey(home, name)).address}" # the key ${name}`);
  }
  print(`  assets:\n    USD: { token: "${localDollar.address}", decimals: ${localDollar.decimals} }`);
}

async function serveLocalChain(
  options: JsonOption & { port: number; safe?: boolean },
  signal: AbortSignal,
): Promise<void> {
  const stopped = once(signal, 'abort');
  const { createSafe, evmKey, startLocalChain } = await loadChain();
  const local = await startLocalChain(options.port);
  try {
    const safe = await withHome(async (home) => {
      await ensureRoleKeys(home);
      for (const { name } of await home.keys.list()) await local.giveGas((await evmKey(home, name)).address);
      const { address } = await evmKey(home, roleKeys.principal);
      await local.mint(address, 1_000_000);
      return options.safe ? createSafe(local, [address], 1) : undefined;
    });
    if (safe) await local.mint(safe, 10_000);
    report(
      options,
      { rpc: local.rpc, dollar: local.dollar.address, safe },
      'A local chain is running. Each key of this home has gas, and the principal has 1,000,000 test dollars.',
      ...(safe ? [`The principal owns a Safe with 10,000 more. Add to the chain section:\n  safe: "${safe}"`] : []),
      `In another terminal: export MANDATE_RPC_URL=${local.rpc}`,
      'Ctrl-C ends it, and all that is on it.',
    );
    await stopped;
  } finally {
    await local.stop();
  }
}

export function addSetupCommands(chain: Command): void {
  examples(chain.command('local'), ['mandate chain local', 'mandate chain local --port 0 --json'])
    .description('Run a throwaway chain on this machine, with the EntryPoint and test dollars')
    .option('--port <n>', 'the port on 127.0.0.1; 0 takes a free one', integer, 8545)
    .option('--safe', 'also make a Safe that the principal owns')
    .addOption(jsonOption())
    .action((options) => untilStopped((signal) => serveLocalChain(options, signal)));

  examples(chain.command('section'), ['mandate chain section >> payouts.yaml'])
    .description('Print a chain section for the local chain, making the keys "session" and "breaker" if need be')
    .action(async () => {
      const loaded = await loadChain();
      await withHome((home) => printSection(home, loaded));
    });

  examples(chain.command('copy'), ['mandate chain copy payouts > payouts.json'])
    .description('Print the signed mandate, for a principal or guardian on another machine to use with --copy')
    .argument('<name>', 'the mandate')
    .action(async (name: string) => {
      const { mandateOf } = await import('../../../core/index.js');
      printJson((await withHome((home) => mandateOf(home, rootName(name)))).signed);
    });

  examples(chain.command('address'), ['mandate chain address principal'])
    .description('Print the EVM address of one of this home’s keys')
    .argument('<key>', 'the key’s name')
    .addOption(jsonOption())
    .action(async (key: string, options: JsonOption) => {
      const { evmKey } = await loadChain();
      const { address } = await withHome((home) => evmKey(home, key));
      report(options, { key, address }, address);
    });
}

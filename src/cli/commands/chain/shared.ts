import { type Command, Option } from 'commander';
import { InputError } from '../../../core/operation/index.js';
import type { EvmAddress } from '../../../core/pure.js';
import { withOptionalPackages } from '../../../services/chain/installed.js';
import type { Endpoints } from '../../../services/chain/network.js';
import type { Wallet } from '../../../services/chain/wallet.js';
import { examples, type JsonOption, print, printJson, withHome } from '../../io.js';
import { keys } from '../counterparty/options.js';
import { type CopyOptions, readCopy } from './copy.js';

export type ChainOptions = JsonOption & CopyOptions & Partial<Endpoints> & { readonly account?: EvmAddress };

export type Chain = typeof import('../../../services/chain/commands.js');

export const loadChain = (): Promise<Chain> => withOptionalPackages(import('../../../services/chain/commands.js'));

/** A command about one mandate's account. */
export function accountCommand(parent: Command, name: string, description: string, lines: readonly string[]): Command {
  const command = parent
    .command(name)
    .description(description)
    .argument('<name>', 'the mandate')
    .addOption(new Option('--rpc <url>', 'a node of the mandate’s chain').env('MANDATE_RPC_URL'));
  return examples(
    command,
    lines.map((line) => `mandate chain ${name} ${line}`),
  );
}

/** One that needs only a key and the mandate, so it also runs far from the agent's machine and its store. */
export function keyholderCommand(
  parent: Command,
  name: string,
  description: string,
  lines: readonly string[],
): Command {
  return copyOptions(accountCommand(parent, name, description, lines));
}

export const copyOptions = (command: Command): Command =>
  command
    .option('--copy <file>', 'what `mandate chain copy` printed, where the home does not hold the mandate')
    .option('--principal <key>', 'who must have signed that copy; default: this home’s principal', keys);

export const jsonOption = (): Option => new Option('--json', 'print JSON');

export function endpointsIn({ rpc, bundler, timeout }: ChainOptions): Endpoints {
  if (rpc) return { rpc, bundler, timeout };
  throw new InputError('Name a node with --rpc URL or MANDATE_RPC_URL. `mandate chain local` starts one to try.');
}

export async function withWallet(
  name: string,
  options: ChainOptions,
  task: (wallet: Wallet, chain: Chain) => Promise<void>,
  { deployed = true } = {},
): Promise<void> {
  const chain = await loadChain();
  await withHome(async (home) => {
    const copy = await readCopy(home, name, options);
    const endpoints = endpointsIn(options);
    const located = await (copy ? chain.walletOf(home, copy, endpoints) : chain.locateWallet(home, name, endpoints));
    const wallet = options.account ? await chain.explained(chain.earlierWallet(located, options.account)) : located;
    if (deployed) await chain.requireDeployed(wallet);
    await chain.explained(task(wallet, chain));
  });
}

export function report({ json }: JsonOption, value: object, ...lines: string[]): void {
  if (json) printJson(value);
  else print(lines.join('\n'));
}

/** Runs a task that ends when it is told to, and tells it on Ctrl-C. */
export async function untilStopped(task: (signal: AbortSignal) => Promise<unknown>): Promise<void> {
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => stop.abort());
  await task(stop.signal);
}

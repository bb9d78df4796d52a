import type { Command } from 'commander';
import { examples } from '../io.js';
import { addClaimCommands } from './chain/claims.js';
import { addGuardianCommands } from './chain/guardians.js';
import { addPaymentCommands } from './chain/payments.js';
import { addPrincipalCommands } from './chain/principal.js';
import { addSafeCommands } from './chain/safe.js';
import { addSetupCommands } from './chain/setup.js';

export function addChainCommands(program: Command): void {
  const chain = program
    .command('chain')
    .description('Hold an agent’s money in a smart account that enforces its mandate (unaudited contracts)');
  examples(chain, [
    'export MANDATE_RPC_URL=http://127.0.0.1:8545',
    'mandate chain deploy payouts',
    'mandate chain pay payouts alice 40 --id INV-1041',
  ]);
  for (const add of [
    addSetupCommands,
    addPrincipalCommands,
    addSafeCommands,
    addPaymentCommands,
    addGuardianCommands,
    addClaimCommands,
  ])
    add(chain);
}

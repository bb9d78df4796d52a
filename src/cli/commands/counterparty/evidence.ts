import type { Command } from 'commander';
import { InputError } from '../../../core/operation/index.js';
import { rootName } from '../../../core/pure.js';
import type { Home } from '../../../services/home/open.js';
import { principalsIn } from '../../../verify/typed.js';
import { examples, type JsonOption, print, printJson, readText, signerNamed, warn, withHome } from '../../io.js';
import { list } from './options.js';
import { printReport } from './report.js';

async function verify(file: string, flags: JsonOption & { principal: string[]; audience?: string }): Promise<void> {
  const { permitFacts, verifyPermit } = await import('../../../verify/permits/evidence-file.js');
  const principals = principalsIn(flags.principal);
  const report = await verifyPermit(await readText(file), { principals, audience: flags.audience });
  printReport(report, flags, report.permit && permitFacts(report.permit));
}

async function printDocument(home: Home, name: string): Promise<void> {
  const { didDocument } = await import('../../../verify/domain.js');
  const { mandateOf } = await import('../../../core/index.js');
  const { domain, principal } = await mandateOf(home, rootName(name));
  if (!domain) throw new InputError(`${name} names no domain. Add \`domain: example.com\`, and issue it again.`);
  print(JSON.stringify(didDocument(domain, principal), null, 2));
  warn(`Serve this at https://${domain}/.well-known/did.json.`);
}

export function addEvidenceCommands(program: Command): void {
  const verifying = program
    .command('verify-permit <evidence>')
    .description('Check what a seller kept of an order, offline and at any later time')
    .requiredOption('--principal <key>', 'a principal that you trust, or "any" to see who it is; repeatable', list)
    .option('--audience <origin>', 'the seller that it must be for')
    .option('--json', 'print the report as JSON')
    .action(verify);
  examples(verifying, ['mandate verify-permit order-17.json --principal did:key:z6Mk… --audience https://pay.example']);

  const refunding = program
    .command('refund <evidence>')
    .description("Sign a seller's word that an order was refunded, which gives the buyer its budget back")
    .requiredOption('--as <key>', "the seller's key")
    .option('--json', 'accepted for symmetry: the output is always JSON')
    .action((file: string, flags: { as: string }) =>
      withHome(async (home) => {
        const { signRefund } = await import('../../../verify/permits/refund.js');
        printJson(await signRefund(await readText(file), await signerNamed(home, flags.as), home.clock()));
      }),
    );
  examples(refunding, ['mandate refund order-17.json --as shop > refund.json']);

  const naming = program
    .command('did-web <name>')
    .description("Print the DID document by which a mandate's domain vouches for its principal")
    .option('--json', 'accepted for symmetry: the output is always JSON')
    .action((name: string) => withHome((home) => printDocument(home, name)));
  examples(naming, ['mandate did-web payouts > public/.well-known/did.json']);
}

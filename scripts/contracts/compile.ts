import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename } from 'node:path';
import solc from 'solc';

interface Output {
  errors?: { severity: string; formattedMessage: string }[];
  contracts: Record<string, Record<string, { abi: unknown; evm: { bytecode: { object: string } } }>>;
}

/** The contracts that ship. The bond is deployed by the account, so only its interface is needed. */
const shipped = [
  { name: 'mandateAccount', file: 'src/MandateAccount.sol', deployed: true },
  { name: 'mandateModule', file: 'src/MandateModule.sol', deployed: true },
  { name: 'bond', file: 'src/Bond.sol', deployed: false },
  { name: 'testDollar', file: 'local/TestDollar.sol', deployed: true },
  { name: 'payouts', file: 'local/Payouts.sol', deployed: true },
];

function source(path: string): string {
  const ours = new URL(`../../contracts/${path}`, import.meta.url);
  return readFileSync(path.startsWith('@') ? createRequire(import.meta.url).resolve(path) : ours, 'utf8');
}

/** The text of src/services/chain/compiled.ts. */
export function compileContracts(): string {
  const input = {
    language: 'Solidity',
    sources: Object.fromEntries(shipped.map(({ file }) => [file, { content: source(file) }])),
    settings: {
      evmVersion: 'cancun',
      optimizer: { enabled: true, runs: 1000 },
      // An account's address follows from its code, so a changed comment must not change the code.
      metadata: { appendCBOR: false },
      outputSelection: Object.fromEntries(shipped.map(({ file }) => [file, { '*': ['abi', 'evm.bytecode.object'] }])),
    },
  };
  const output: Output = JSON.parse(
    solc.compile(JSON.stringify(input), { import: (path: string) => ({ contents: source(path) }) }),
  );
  const errors = output.errors?.filter(({ severity }) => severity === 'error') ?? [];
  if (errors.length > 0) throw new Error(errors.map((error) => error.formattedMessage).join('\n'));

  const lines = shipped.flatMap(({ name, file, deployed }) => {
    const contract = output.contracts[file]?.[basename(file, '.sol')];
    if (!contract) throw new Error(`${file} holds no contract.`);
    const abi = `export const ${name}Abi = ${JSON.stringify(contract.abi)} as const;`;
    return deployed ? [abi, `export const ${name}Code: Hex = '0x${contract.evm.bytecode.object}';`] : [abi];
  });
  const heading = '// Written by `npm run contracts` from contracts/. A test holds it equal to the source.';
  return [heading, "import type { Hex } from 'viem';", ...lines, ''].join('\n');
}

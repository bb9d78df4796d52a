import { amend, type Home } from '../../core/index.js';
import { type Mandate, putRow } from '../../core/pure.js';
import { type Cells, registerRows, rowKey } from './register.js';

/** By register and key. */
export type Registers = ReadonlyMap<string, ReadonlyMap<string, Cells>>;

/** Gives a scratch home rows that nobody signed. Only those `named` are written, so a long register costs no more. */
export function supposeRows(
  home: Home,
  mandate: Mandate,
  registers: Registers,
  named: Iterable<string>,
): Promise<void> {
  const ids = [...new Set(named)];
  const writes = Object.entries(mandate.registers ?? {}).flatMap(([register, { key }]) =>
    ids.flatMap((id) => {
      const cells = registers.get(register)?.get(id);
      return cells ? [putRow(registerRows, rowKey(register, key, id), { present: { cells, receipt: 0 } })] : [];
    }),
  );
  return amend(home, mandate.name, async () => ({ writes }));
}

import type { Command } from 'commander';
import type { House } from '../../../services/gate/house.js';
import { examples, type JsonOption, withHome } from '../../io.js';

export type Gate = typeof import('../../../services/gate/index.js');

export interface HouseOptions extends JsonOption {
  readonly house: string;
}

/** A command that works on one house. Each example is what follows `--house wallet`. */
export function houseCommand(gate: Command, name: string, description: string, ...samples: string[]): Command {
  const command = gate.command(name).description(description).requiredOption('--house <name>', "the project's house");
  return examples(
    command,
    samples.map((sample) => `mandate gate ${name} --house wallet ${sample}`.trimEnd()),
  );
}

export async function withHouse(
  options: HouseOptions,
  task: (house: House, gate: Gate) => Promise<void>,
): Promise<void> {
  const gate = await import('../../../services/gate/index.js');
  await withHome((home) => task(gate.houseNamed(home, options.house), gate));
}

/** An option that takes a list, with commas or by being repeated. */
export function commaList(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...text.split(/[,，、\n]/).flatMap((part) => part.trim() || [])];
}

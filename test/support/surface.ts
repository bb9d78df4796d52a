import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import ts from 'typescript';
import { buildProgram } from '../../src/cli/program.js';
import { projectRoot } from './outside.js';

/** Every command by its words, such as `mandate key new`. */
export function commands(command: Command = buildProgram('0'), words = 'mandate'): Map<string, Command> {
  const below = command.commands.flatMap((child) => [...commands(child, `${words} ${child.name()}`)]);
  return new Map([[words, command], ...below]);
}

/** The names, of values and of types, that each import path offers. */
export function exportedNames(): Map<string, string[]> {
  const { exports } = JSON.parse(readFileSync(join(projectRoot, 'package.json'), 'utf8'));
  const paths = Object.keys(exports).filter((path) => !path.endsWith('.json'));
  const files = paths.map((path) =>
    join(projectRoot, exports[path].types.replace('dist/types', 'src').replace('.d.', '.')),
  );
  const program = ts.createProgram(files, { module: ts.ModuleKind.NodeNext, noLib: true, types: [] });
  const checker = program.getTypeChecker();
  return new Map(
    paths.map((path, at) => {
      const symbols = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(files[at]!)!)!);
      return [join('proof-of-mandate', path), symbols.map(({ name }) => name).sort()];
    }),
  );
}

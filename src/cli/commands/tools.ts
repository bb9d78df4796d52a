import type { Command } from 'commander';
import { exactEncoding, quoted, visible } from '../../core/operation/index.js';
import type { PinnedTool } from '../../defences/provenance/state/pins.js';
import type { Home } from '../../services/home/open.js';
import { examples, type JsonOption, print, printJson, signerNamed, warn, withHome } from '../io.js';

async function pinsOf(home: Home, name: string): Promise<PinnedTool[]> {
  const { listPins } = await import('../../defences/provenance/state/pins.js');
  const pins = await home.journal(name).read(listPins);
  if (pins.length === 0) warn('No tool is pinned yet. A gateway pins each one when a client first lists or calls it.');
  return pins;
}

function title({ tool, server }: PinnedTool): string {
  return quoted(tool) + (server === undefined ? '' : ` of ${quoted(server)}`);
}

function describe(name: string, pin: PinnedTool): string {
  const { pinned = {}, changed, digest } = pin;
  if (!changed) return `pinned   ${title(pin)}`;
  const differences = Object.keys({ ...pinned, ...changed }).flatMap((key) => {
    const [was, now] = [exactEncoding(pinned[key]), exactEncoding(changed[key])];
    return was === now ? [] : [`  ${quoted(key)} was ${visible(was)}`, `  ${quoted(key)} is  ${visible(now)}`];
  });
  return [`CHANGED  ${title(pin)}`, ...differences, `  To accept it: mandate tools accept ${name} ${digest}`].join(
    '\n',
  );
}

function list(name: string, { json }: JsonOption): Promise<void> {
  return withHome(async (home) => {
    for (const pin of await pinsOf(home, name)) {
      if (json) printJson(pin);
      else print(describe(name, pin));
    }
  });
}

function accept(name: string, digest: string, options: { as: string }): Promise<void> {
  return withHome(async (home) => {
    const { acceptTool } = await import('../../defences/provenance/state/pins.js');
    const person = await signerNamed(home, options.as);
    for (const pin of await acceptTool(home, name, digest, person)) {
      print(`Accepted ${title(pin)}. The client sees it when it next lists tools.`);
    }
  });
}

function draft(name: string): Promise<void> {
  return withHome(async (home) => {
    const pins = await pinsOf(home, name);
    if (pins.length === 0) return;
    const { labelLines } = await import('../../analysis/drafting/labels.js');
    print(
      labelLines(pins.map(({ tool, server, pinned }) => ({ tool, server, definition: pinned, paths: [] }))).join('\n'),
    );
  });
}

export function addToolsCommands(program: Command): void {
  const tools = program
    .command('tools')
    .description('See the tool definitions that gateways pinned, and accept a changed one');
  examples(tools, ['mandate tools list mail', 'mandate tools draft mail']);
  examples(
    tools
      .command('list <name>')
      .description('List pinned tools, and what has changed in any')
      .option('--json', 'print JSON Lines')
      .action(list),
    ['mandate tools list mail'],
  );
  examples(
    tools
      .command('accept <name> <digest>')
      .description('Accept the changed definition that `list` showed with this digest')
      .option('--as <key>', "the principal's or an approver's key", 'principal')
      .action(accept),
    ['mandate tools accept mail 5f1c0e7ab3d94c22a1b07e6f3d8c9a41'],
  );
  examples(
    tools
      .command('draft <name>')
      .description("Print a first `tools` section from the pinned tools' definitions")
      .action(draft),
    ['mandate tools draft mail >> mail.yaml'],
  );
}

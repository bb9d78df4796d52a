import { type Command, Option } from 'commander';
import { type EngineName, engineNames } from '../../services/sandbox/engine.js';
import { duration, examples, warn, withHome } from '../io.js';
import { addLaunchCommand } from './launch.js';

export function addSandboxCommands(program: Command): void {
  addLaunchCommand(program);
  const run = program
    .command('run')
    .description('Run a command in a sandbox that the mandate shapes')
    .argument('<name>', 'the mandate')
    .argument('<command...>', 'the command, after --')
    .option('--pin <file>', 'a further file that the command runs; repeatable', (file, all: string[] = []) => [
      ...all,
      file,
    ])
    .option('--wait <time>', 'how long to wait for an approval; default: 45s for a request, 0 for the start', duration)
    .addOption(new Option('--engine <name>', 'default: bubblewrap on Linux').choices(engineNames))
    .action(
      async (mandate: string, command: string[], options: { pin?: string[]; wait?: number; engine?: EngineName }) => {
        const { runInForeground } = await import('../../services/sandbox/run.js');
        const { openBroker } = await import('../../doors/broker/sandbox.js');
        const { pin: files, wait, engine } = options;
        const tell = (message: string): void => warn(`mandate: ${message}`);
        process.exitCode = await withHome((home) =>
          runInForeground({ home, mandate, command, files, wait, engine, tell, openBroker }),
        );
      },
    );
  examples(run, ['mandate run builder -- npm test', 'mandate run builder --pin lib.py -- python3 main.py']);

  const web = program
    .command('web')
    .description('Serve guarded fetch, download and unpack tools over MCP')
    .argument('<name>', 'the mandate')
    .option('--server <name>', "the server name that the mandate's rules see", 'web')
    .addOption(
      new Option('--wait <time>', 'how long to hold a call for an approval').argParser(duration).default(45_000, '45s'),
    )
    .action(async (mandate: string, { server, wait }: { server: string; wait: number }) => {
      const { openLocalGuard } = await import('../../services/guard.js');
      const { serveTools } = await import('../../doors/mcp/tool-server.js');
      const { webTools } = await import('../../doors/mcp/web-tools.js');
      await withHome(async (home) => {
        const session = (await openLocalGuard({ home, mandate })).session();
        await serveTools({ name: server, tools: webTools({ home, mandate, session, server }, wait) });
      });
    });
  examples(web, ['mandate web researcher', 'claude mcp add web -- mandate web researcher']);
}

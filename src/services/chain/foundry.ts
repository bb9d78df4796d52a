import { createRequire } from 'node:module';
import { Failure } from '../../core/operation/index.js';

/** The path of a Foundry program itself. Its npm wrapper would drop the exit code. */
export function foundryProgram(name: 'anvil' | 'forge'): string {
  const { platform, arch } = process;
  const build = `@foundry-rs/${name}-${platform}-${arch === 'x64' ? 'amd64' : arch}`;
  try {
    const wrapper = createRequire(import.meta.url).resolve(`@foundry-rs/${name}/package.json`);
    return createRequire(wrapper).resolve(`${build}/bin/${name}${platform === 'win32' ? '.exe' : ''}`);
  } catch (cause) {
    const advice = 'Install again without --omit=optional, on macOS, Windows or Linux with glibc.';
    throw new Failure('chain_unavailable', `The local chain needs ${build}, which is missing. ${advice}`, { cause });
  }
}

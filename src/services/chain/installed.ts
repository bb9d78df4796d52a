import { Failure, messageOf } from '../../core/operation/index.js';

/** Waits for an import that needs the optional packages, and says so when they were left out. */
export async function withOptionalPackages<Module>(loading: Promise<Module>): Promise<Module> {
  try {
    return await loading;
  } catch (error) {
    const missing =
      /Cannot find (?:package|module) '((?:viem|@x402|@account-abstraction|@modelcontextprotocol)[^']*)'/.exec(
        messageOf(error),
      );
    if (!missing) throw error;
    const advice = 'Install proof-of-mandate again without --omit=optional. The gateway works without it.';
    throw new Failure(
      'chain_unavailable',
      `This needs the optional package ${missing[1]}, which is missing. ${advice}`,
    );
  }
}

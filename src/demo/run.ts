import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { liveModel, replayedModel } from '../analysis/model/model.js';
import { SqliteStore } from '../core/index.js';
import { startLocalChain } from '../services/chain/local.js';
import { explained } from '../services/chain/network.js';
import { openLocalGuard } from '../services/guard.js';
import { openHome } from '../services/home/open.js';
import { playActs } from './acts.js';
import type { DemoResult, Emit } from './events.js';
import { setStage, terms } from './stage.js';
import transcript from './transcript.json' with { type: 'json' };

export interface DemoOptions {
  /** The URL of an OpenAI-compatible API, or a Hugging Face model. Default: a replay of a recorded run. */
  readonly model?: string;
  /** The model to ask an API for. */
  readonly modelName?: string;
  /** Keeps the money in a Safe, with the mandate as its module. */
  readonly safe?: boolean;
  /** Also tells the balances and the log after each act. */
  readonly closely?: boolean;
}

/** Runs the four acts on a local chain and in a scratch home. Only the export of the receipts is left behind. */
export async function runDemo(options: DemoOptions, emit: Emit): Promise<DemoResult> {
  const model = options.model ? liveModel(options.model, options.modelName) : replayedModel(transcript);
  const path = mkdtempSync(join(tmpdir(), 'mandate-demo-home-'));
  const sweep = (): void => {
    model.close();
    rmSync(path, { recursive: true, force: true });
  };
  process.once('exit', sweep);
  const closers: (() => Promise<void>)[] = [];
  try {
    const chain = await startLocalChain();
    closers.unshift(chain.stop);
    // A store of its own, so that MANDATE_DATABASE_URL cannot lead the demo into a real database.
    const home = await openHome({ path, store: new SqliteStore(join(path, 'mandate.db')) });
    closers.unshift(() => home.close());
    const stage = await explained(setStage(home, chain, options.safe));
    const guard = await openLocalGuard({ mandate: stage.wallet.mandate.name, home });
    closers.unshift(() => guard.close());

    const held = { account: stage.wallet.treasury, safe: options.safe };
    emit({ type: 'stage', mandate: stage.text, terms, ...held, model: model.name, recorded: model.recorded });
    const result = await explained(playActs(stage, guard.session(), model, emit, options.closely));
    emit({ type: 'result', result });
    return result;
  } finally {
    for (const close of closers) await close();
    process.off('exit', sweep);
    sweep();
  }
}

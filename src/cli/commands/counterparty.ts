import type { Command } from 'commander';
import { addEvidenceCommands } from './counterparty/evidence.js';
import { addFrostCommands } from './counterparty/frost.js';
import { addHistoryCommands } from './counterparty/history.js';
import { addPresentationCommands } from './counterparty/presentations.js';
import { addWatcherCommands } from './counterparty/watchers.js';

export function addCounterpartyCommands(program: Command): void {
  addPresentationCommands(program);
  addEvidenceCommands(program);
  addHistoryCommands(program);
  addWatcherCommands(program);
  addFrostCommands(program);
}

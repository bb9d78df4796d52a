import { Gauge, type Registry } from 'prom-client';
import { mandateById, pendingRows, standingOf, type View } from '../../core/index.js';
import { Failure } from '../../core/operation/index.js';
import type { Home } from '../../services/home/open.js';
import { budgetsOf } from '../../services/status/status.js';

/** The metrics port asks for no credential, so scraping it must not be a way to load the store. */
const freshFor = 10_000;

/** Gauges of the first `most` root mandates by name. Returns what brings them up to date. */
export function observeMandates(home: Home, registry: Registry, most: number): () => Promise<void> {
  const gauge = (name: string, help: string, labelNames: string[] = []): Gauge =>
    new Gauge({ name, help, labelNames, registers: [registry] });
  const budget = ['mandate', 'budget', 'unit', 'per'];
  const limits = gauge('mandate_budget_limit', 'What a budget allows in its window.', budget);
  const used = gauge('mandate_budget_used', 'What was used of it in the window that ends now.', budget);
  const pending = gauge('mandate_approvals_pending', 'Requests that wait for a person.', ['mandate']);
  const omitted = gauge('mandate_mandates_omitted', 'Mandates that have no gauges here.', ['cause']);
  const isUp = gauge('mandate_store_up', 'Whether the store could be read for these gauges.');

  async function read(view: View, mandate: string): Promise<() => void> {
    const budgets = await budgetsOf(view, await mandateById(view, standingOf(view, mandate).id));
    const waiting = (await pendingRows(view, mandate)).length;
    return () => {
      pending.set({ mandate }, waiting);
      // A budget for each value of an argument has no one figure, and those values are the agent's.
      for (const { place, asset = 'calls', per, limit, used: amount } of budgets.filter(({ by }) => !by)) {
        limits.set({ mandate, budget: place, unit: asset, per }, Number(limit));
        used.set({ mandate, budget: place, unit: asset, per }, Number(amount));
      }
    };
  }

  const orNothing = (error: unknown): undefined => {
    if (!(error instanceof Failure)) throw error;
  };

  async function refresh(): Promise<void> {
    const names = await home.store.logs().catch(orNothing);
    const shown = names?.slice(0, most) ?? [];
    const readings: (() => void)[] = [];
    for (const name of shown) {
      const reading = await home
        .journal(name)
        .read((view) => read(view, name))
        .catch(orNothing);
      if (reading) readings.push(reading);
    }
    for (const each of [limits, used, pending]) each.reset();
    for (const set of readings) set();
    isUp.set(names ? 1 : 0);
    omitted.set({ cause: 'bound' }, (names?.length ?? 0) - shown.length);
    omitted.set({ cause: 'unreadable' }, shown.length - readings.length);
  }

  let latest = Promise.resolve();
  let staleAt = 0;
  return () => {
    if (performance.now() < staleAt) return latest;
    staleAt = Infinity;
    latest = refresh().finally(() => {
      staleAt = performance.now() + freshFor;
    });
    return latest;
  };
}

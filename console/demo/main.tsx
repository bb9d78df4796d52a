import '../styles/demo.css';
import { RotateCcw } from 'lucide-react';
import { useCallback, useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';
import type { DemoEvent } from '../../src/demo/events.js';
import { useAction } from '../lib/action.js';
import { count } from '../lib/format.js';
import { Command, Outcome, PageHead } from '../parts/basics.js';
import { Brand, ThemeSwitch } from '../parts/brand.js';
import { AccountPanel, AgentPanel, CounterpartyPanel, dollars, ReceiptsPanel } from './panels.js';
import { latest, play } from './play.js';

const acts = ['Payment', 'Injection', 'Theft', 'Proof'];

function Demo() {
  const [events, setEvents] = useState<readonly DemoEvent[]>([]);
  const action = useAction();
  const { run } = action;
  const start = useCallback(
    () =>
      run(async () => {
        setEvents([]);
        for await (const event of play()) setEvents((earlier) => [...earlier, event]);
        return undefined;
      }),
    [run],
  );
  useEffect(() => void start(), [start]);

  const [act, result] = [latest(events, 'act'), latest(events, 'result')?.result];
  const note = latest(events, 'act', 'note');
  const title = result
    ? `Paid ${dollars(result.paid)}. Stolen ${dollars(result.stolen)}.`
    : (act?.title ?? 'Starting a local chain…');
  const about = result
    ? `Frozen ${count(result.freeze_ms)} ms after the first attempt. The contracts are unaudited.`
    : note?.type === 'note'
      ? note.text
      : 'An agent is hijacked, and its key is used.';
  return (
    <>
      <header className="bar">
        <Brand />
        <div className="row nowrap">
          <ThemeSwitch />
          <button type="button" disabled={action.busy} onClick={start}>
            <RotateCcw />
            Run again
          </button>
        </div>
      </header>
      <main className="page stack">
        <div aria-live="polite">
          <PageHead title={title} about={about}>
            <ol className="acts">
              {acts.map((name, at) => (
                <li key={name} aria-current={at + 1 === act?.act ? 'step' : undefined}>
                  {at + 1} {name}
                </li>
              ))}
            </ol>
          </PageHead>
        </div>
        <Outcome action={action} />
        <div className="panels">
          <AgentPanel events={events} />
          <AccountPanel events={events} />
          <CounterpartyPanel events={events} />
          <ReceiptsPanel events={events} />
        </div>
        {result && (
          <section className="stack tight">
            <h2>Check the receipts yourself, offline</h2>
            <Command>{`mandate verify ${JSON.stringify(result.receipts)} --key ${result.notary}`}</Command>
          </section>
        )}
      </main>
    </>
  );
}

createRoot(document.getElementById('root') as HTMLElement).render(<Demo />);

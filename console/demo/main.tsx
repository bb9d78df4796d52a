import '../styles/demo.css';
import { Pause, Play, RotateCcw, StepBack, StepForward } from 'lucide-react';
import { useCallback, useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';
import type { DemoEvent } from '../../src/demo/events.js';
import { useAction } from '../lib/action.js';
import { count } from '../lib/format.js';
import { Command, Outcome, PageHead } from '../parts/basics.js';
import { Brand, ThemeSwitch } from '../parts/brand.js';
import { AccountPanel, AgentPanel, CounterpartyPanel, dollars, ReceiptsPanel } from './panels.js';
import { latest, play, readingTimes } from './play.js';

const acts = ['Payment', 'Injection', 'Theft', 'Proof'];

function Demo() {
  const [all, setEvents] = useState<readonly DemoEvent[]>([]);
  // Either so many events are shown, or all up to the end of an act, which the run may not have reached yet.
  const [place, setPlace] = useState<{ shown: number } | { act: number }>({ shown: 1 });
  const [playing, setPlaying] = useState(() => !matchMedia('(prefers-reduced-motion: reduce)').matches);
  const action = useAction();
  const { run } = action;
  const start = useCallback(
    () =>
      run(async () => {
        setEvents([]);
        setPlace({ shown: 1 });
        for await (const event of play()) setEvents((earlier) => [...earlier, event]);
        return undefined;
      }),
    [run],
  );
  useEffect(() => void start(), [start]);

  const nextAct = 'act' in place ? all.findIndex((event) => event.type === 'act' && event.act > place.act) : -1;
  const events = all.slice(0, 'shown' in place ? place.shown : nextAct < 0 ? undefined : nextAct);
  const { length: shown } = events;
  const [hasNext, pause] = [shown < all.length, readingTimes[events.at(-1)?.type ?? 'result']];
  useEffect(() => {
    const timer = playing && hasNext ? setTimeout(() => setPlace({ shown: shown + 1 }), pause) : undefined;
    return () => clearTimeout(timer);
  }, [playing, hasNext, shown, pause]);
  const stopAt = (chosen: typeof place): void => {
    setPlaying(false);
    setPlace(chosen);
  };

  const [act, result] = [latest(events, 'act'), latest(events, 'result')?.result];
  const note = latest(events, 'act', 'note');
  const title = result
    ? `Paid ${dollars(result.paid)}. Stolen ${dollars(result.stolen)}.`
    : (act?.title ?? (shown > 0 ? 'Four acts, on a local chain' : 'Starting a local chain…'));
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
                  <button type="button" onClick={() => stopAt({ act: at + 1 })}>
                    {at + 1} {name}
                  </button>
                </li>
              ))}
            </ol>
          </PageHead>
        </div>
        <div className="row">
          <button
            type="button"
            className="primary"
            disabled={result !== undefined}
            onClick={() => setPlaying(!playing)}
          >
            {playing ? <Pause /> : <Play />}
            {playing ? 'Pause' : 'Play'}
          </button>
          <button type="button" disabled={shown <= 1} onClick={() => stopAt({ shown: shown - 1 })}>
            <StepBack />
            Back
          </button>
          <button type="button" disabled={!hasNext} onClick={() => stopAt({ shown: shown + 1 })}>
            <StepForward />
            Step
          </button>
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

import { ListTree, Pause, Play, SearchX } from 'lucide-react';
import { useEffect, useRef, useState } from 'react';
import { visible } from '../../src/core/operation/index.js';
import { rootName } from '../../src/core/pure.js';
import type { TaskChoice, TimelinePage } from '../../src/doors/server/console/answers.js';
import type { Filter } from '../../src/doors/server/console/filters.js';
import { useConnection } from '../lib/connection.js';
import { count, dayOf, plural, whenOf } from '../lib/format.js';
import { useLoad } from '../lib/load.js';
import { href, setPlace, usePlace, useSearch } from '../lib/route.js';
import { Command, Empty, Notice, PageHead, SearchBox, Select, Tabs } from '../parts/basics.js';
import { Await, Boundary } from '../parts/live.js';
import { ReceiptDetail } from './detail.js';
import { ExportMenu } from './export.js';
import { type Feed, useFeed } from './feed.js';
import { ReceiptRow } from './row.js';

const filterNames: Record<Filter, string> = {
  events: 'Events',
  refused: 'Refused',
  allowed: 'Allowed',
  approvals: 'Approvals',
  oversight: 'Oversight',
  all: 'All',
};

function Days({ log, page, index, feed }: { log: string; page: TimelinePage; index?: number; feed: Feed }) {
  const { entries, names, notary, size, reached } = page;
  const days = Map.groupBy(entries.toReversed(), ({ receipt }) => dayOf(receipt.body.time));
  return (
    <div className="card">
      {[...days].map(([day, ofDay]) => (
        <section key={day}>
          <h2 className="day">{day}</h2>
          <ol className="receipts">
            {ofDay.map((entry) => {
              const at = entry.receipt.body.index;
              return <ReceiptRow key={at} {...{ log, entry, names, notary }} selected={at === index} />;
            })}
          </ol>
        </section>
      ))}
      {entries.length === 0 && !feed.searching && (
        <Empty icon={SearchX} title="Nothing matches">
          <p>Try fewer words, more days, or the filter All.</p>
        </Empty>
      )}
      <footer className="row">
        <span className="grow soft">
          {reached > 0 ? `Looked at the latest ${count(size - reached)} of` : 'Looked at all'} {plural(size, 'receipt')}
        </span>
        {reached > 0 && (
          <button type="button" disabled={feed.searching} onClick={feed.older}>
            {feed.searching ? 'Searching…' : 'Look further back'}
          </button>
        )}
      </footer>
    </div>
  );
}

function Tasks({ log, task }: { log: string; task: string }) {
  const tasks = useLoad<{ tasks: TaskChoice[] }>('task-choices', { name: log }).data?.tasks ?? [];
  return (
    <select className="grow" aria-label="Task" value={task} onChange={({ target }) => setPlace({ task: target.value })}>
      <option value="">Every task</option>
      {task && !tasks.some((one) => one.task === task) && <option value={task}>{visible(task)}</option>}
      {tasks.map((one) => (
        <option key={one.task} value={one.task}>
          {whenOf(one.time)} · {visible(one.words)}
        </option>
      ))}
    </select>
  );
}

function Day({ label, name, value = '' }: { label: string; name: string; value?: string }) {
  return (
    <label className="choice soft">
      {label}
      <input type="date" max="9999-12-31" value={value} onChange={({ target }) => setPlace({ [name]: target.value })} />
    </label>
  );
}

/** On a phone a receipt takes the list's place, so closing it goes back to its row. */
function useReturn(index: number | undefined): void {
  const last = useRef(index);
  useEffect(() => {
    const row = index === undefined && document.querySelector<HTMLElement>(`.list [data-index="${last.current}"]`);
    last.current = index;
    if (row) row.focus();
  }, [index]);
}

function Log({ log, index }: { log: string; index?: number }) {
  const { task = '', since, until, ...place } = usePlace();
  const filter = (Object.hasOwn(filterNames, place.filter ?? '') ? place.filter : 'events') as Filter;
  const [search, setSearch, settled] = useSearch();
  const [following, setFollowing] = useState(true);
  const feed = useFeed(log, { filter, search: settled, task, since, until }, following);
  useReturn(index);
  return (
    <div className={index === undefined ? 'split' : 'split open'}>
      <div className="stack list">
        <div className="row">
          <Tabs
            label="Filter"
            options={filterNames}
            value={filter}
            onChange={(chosen) => setPlace({ filter: chosen })}
          />
          <div className="row grow nowrap">
            <SearchBox label="Search receipts" value={search} onChange={setSearch} />
            <button
              type="button"
              aria-label={following ? 'Pause new receipts' : 'Show new receipts'}
              onClick={() => setFollowing(!following)}
            >
              {following ? <Pause /> : <Play />}
            </button>
          </div>
        </div>
        <div className="row narrowing">
          <Tasks log={log} task={task} />
          <Day label="From" name="since" value={since} />
          <Day label="To" name="until" value={until} />
        </div>
        {!following && <Notice tone="warn">Paused. New receipts are not shown.</Notice>}
        <Await loaded={feed}>{(page) => <Days {...{ log, page, index, feed }} />}</Await>
      </div>
      {index !== undefined && (
        <Boundary key={index}>
          <ReceiptDetail log={log} index={index} />
        </Boundary>
      )}
    </div>
  );
}

export function Timeline({ name, index }: { name?: string; index?: number }) {
  const logs = useConnection().pulse?.logs;
  const log = name ? rootName(name) : (logs?.find((each) => !/^(gate|watch)-/.test(each)) ?? logs?.[0]);
  const choose = (chosen: string): void => location.assign(href('timeline', chosen));
  return (
    <>
      <PageHead title="Timeline" about="Every decision leaves a receipt. Each is verified in this browser.">
        {log && <Select label="Mandate" options={logs ?? [log]} value={log} onChange={choose} />}
        {log && <ExportMenu name={log} />}
      </PageHead>
      {log && <Log key={log} log={log} index={index} />}
      {!log && logs && (
        <Empty icon={ListTree} title="No receipts yet">
          <p>Issuing a mandate writes the first one.</p>
          <Command>mandate issue agent.yaml</Command>
        </Empty>
      )}
    </>
  );
}

import { ScrollText } from 'lucide-react';
import { useState } from 'react';
import type { Overview } from '../../src/doors/server/console/answers.js';
import { useConnection } from '../lib/connection.js';
import { count } from '../lib/format.js';
import { useLoad } from '../lib/load.js';
import { useSearch } from '../lib/route.js';
import { Command, Empty, PageHead, SearchBox } from '../parts/basics.js';
import { Await, UnreadableLogs, useStale } from '../parts/live.js';
import { MandateCard } from './card.js';

const step = 10;
const mostShown = 200;

function Totals({ totals: { live, stopped, receipts } }: Pick<Overview, 'totals'>) {
  const pending = useConnection().pulse?.pending ?? 0;
  const stale = useStale();
  const tiles = { 'Live mandates': live, Stopped: stopped, 'Waiting for approval': pending, Receipts: receipts };
  return (
    <dl className="tiles card">
      {Object.entries(tiles).map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{stale ? '–' : count(value)}</dd>
        </div>
      ))}
    </dl>
  );
}

export function OverviewPage() {
  const [search, setSearch, settled] = useSearch();
  const [most, setMost] = useState(step);
  const loaded = useLoad<Overview>('overview', { search: settled, most });
  const about = useConnection().pulse?.viewer
    ? 'The mandates that your passkey covers.'
    : 'What each agent may do, and whether it still can.';
  return (
    <>
      <PageHead title="Overview" about={about}>
        <SearchBox label="Find a mandate" value={search} onChange={setSearch} />
      </PageHead>
      <Await loaded={loaded}>
        {({ totals, mandates, matching, unreadable }) =>
          totals.live + totals.stopped + unreadable.length === 0 ? (
            <Empty icon={ScrollText} title="No mandates yet">
              <p>A mandate says what an agent may do. Issue one, and it appears here.</p>
              <Command>mandate template coding-agent &gt; agent.yaml</Command>
              <Command>mandate issue agent.yaml</Command>
            </Empty>
          ) : (
            <>
              <UnreadableLogs logs={unreadable} />
              <Totals totals={totals} />
              {matching === 0 && search && <p className="soft">No mandate has that in its name.</p>}
              {mandates.map((mandate) => (
                <MandateCard key={mandate.status.name} mandate={mandate} />
              ))}
              {matching > most && (
                <button type="button" disabled={most === mostShown} onClick={() => setMost(most + step)}>
                  {most === mostShown ? 'Search by name for the others' : `Show more of the ${count(matching)}`}
                </button>
              )}
            </>
          )
        }
      </Await>
    </>
  );
}

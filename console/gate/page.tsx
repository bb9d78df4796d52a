import { DoorClosed, Layers } from 'lucide-react';
import { useState } from 'react';
import { visible } from '../../src/core/operation/index.js';
import type { CardsPage, HouseAnswer } from '../../src/doors/server/console/answers.js';
import type { Grade } from '../../src/services/gate/card.js';
import { useConnection } from '../lib/connection.js';
import { capital, dayOf } from '../lib/format.js';
import { useLoad } from '../lib/load.js';
import { href, setPlace, usePlace, useSearch } from '../lib/route.js';
import { Badge, Command, Empty, Notice, PageHead, SearchBox, Select, Tabs } from '../parts/basics.js';
import { Await } from '../parts/live.js';
import { KeyFileWarning, NoPasskey } from '../parts/signing.js';
import { GateCard } from './card.js';

const shelves: Record<Grade, string> = { quarantined: 'Quarantine', promoted: 'Catalog', dismissed: 'Dismissed' };

const whenEmpty: Record<Grade, string> = {
  quarantined: 'Items that match a question wait here for you. Read a source:',
  promoted: 'Promote a card from the quarantine, and agents can read it here.',
  dismissed: 'Cards that you dismiss are kept here.',
};

const asking = (house: string): string =>
  `mandate gate question --house ${house} --decision "…" --terms a,b --signal "…"`;

function Cards({ house, grade, search }: { house: HouseAnswer; grade: Grade; search: string }) {
  const { before } = usePlace();
  const setBefore = (place: string | undefined): void => {
    setPlace({ before: place }, true);
    scrollTo(0, 0);
  };
  const [reviewed, setReviewed] = useState<string>();
  return (
    <Await loaded={useLoad<CardsPage>('cards', { name: house.name, grade, search, before })}>
      {({ cards, start, next }) => (
        <>
          {reviewed && <Notice tone="good">{reviewed}</Notice>}
          {cards.map(({ card, warnings }) => (
            // Cards that arrive must not move the one that is being judged, or push it off the page.
            <GateCard
              key={card.id}
              {...{ house, card, warnings }}
              onReviewed={setReviewed}
              onTyping={() => before || setPlace({ before: start })}
            />
          ))}
          {cards.length === 0 && (
            <Empty icon={Layers} title={next ? 'None among these cards' : 'No cards here'}>
              <p>{search ? 'Try fewer words.' : whenEmpty[grade]}</p>
              {!search && grade === 'quarantined' && (
                <Command>{`mandate gate ingest --house ${house.name} URL`}</Command>
              )}
            </Empty>
          )}
          <div className="row">
            {before && (
              <button type="button" onClick={() => setBefore(undefined)}>
                Newest cards
              </button>
            )}
            {next && (
              <button type="button" onClick={() => setBefore(next)}>
                Older cards
              </button>
            )}
          </div>
        </>
      )}
    </Await>
  );
}

function Questions({ house: { name, questions } }: { house: HouseAnswer }) {
  return (
    <section className="card">
      <h2 className="day">Questions</h2>
      <ul className="questions">
        {questions.map(({ id, decision, signal, terms, state, expires }) => (
          <li key={id} className="stack tight">
            <p className="row nowrap top">
              <strong className="grow">{visible(decision)}</strong>
              <Badge tone={state === 'live' ? 'good' : 'plain'}>{capital(state)}</Badge>
            </p>
            <p className="soft">Signal: {visible(signal)}</p>
            <p className="soft">Terms: {visible(terms.join(', '))}</p>
            {expires && <p className="soft">Until {dayOf(expires)}</p>}
          </li>
        ))}
        <li className="stack tight">
          <p className="soft">Only what answers a question gets in. To ask one:</p>
          <Command>{asking(name)}</Command>
        </li>
      </ul>
    </section>
  );
}

function House({ name }: { name: string }) {
  const { shelf = '' } = usePlace();
  const grade = (Object.hasOwn(shelves, shelf) ? shelf : 'quarantined') as Grade;
  const [search, setSearch, settled] = useSearch();
  return (
    <Await loaded={useLoad<HouseAnswer>('house', { name })}>
      {(house) => (
        <div className="with-aside">
          <div className="stack">
            <div className="row">
              <Tabs
                label="Shelf"
                options={shelves}
                value={grade}
                onChange={(chosen) => setPlace({ shelf: chosen, before: undefined })}
              />
              <SearchBox label="Search cards" value={search} onChange={setSearch} />
            </div>
            <NoPasskey people={house.people.approvers} terminal="mandate gate promote ID" />
            <Cards key={`${grade} ${settled}`} house={house} grade={grade} search={settled} />
          </div>
          <div className="stack">
            <Questions house={house} />
            <KeyFileWarning people={house.people} list="approvers" />
          </div>
        </div>
      )}
    </Await>
  );
}

export function Gate({ name }: { name?: string }) {
  const loaded = useLoad<{ houses: string[] }>('houses');
  const houses = loaded.data?.houses ?? [];
  const byPasskey = useConnection().pulse?.viewer !== undefined;
  const house = name || houses[0];
  const choose = (chosen: string): void => location.assign(href('gate', chosen));
  return (
    <>
      <PageHead title="Gate" about="Outside text waits here, quoted, until a person lets agents read it.">
        {house && <Select label="House" options={houses} value={house} onChange={choose} />}
      </PageHead>
      {house ? (
        <House key={house} name={house} />
      ) : (
        <Await loaded={loaded}>
          {() => (
            <Empty icon={DoorClosed} title={byPasskey ? 'Your passkey covers no gate house' : 'No questions yet'}>
              <p>The gate watches feeds for what bears on a decision of yours. Start with a question:</p>
              <Command>{asking('NAME')}</Command>
              {byPasskey && <p>If there is a house already, ask the principal for a new invitation.</p>}
            </Empty>
          )}
        </Await>
      )}
    </>
  );
}

import { Component, createContext, type ReactNode, useContext } from 'react';
import { messageOf } from '../../src/core/operation/index.js';
import type { Unreadable } from '../../src/doors/server/console/answers.js';
import { useConnection, useNow } from '../lib/connection.js';
import { momentOf, span } from '../lib/format.js';
import type { Loaded } from '../lib/load.js';
import { Notice } from './basics.js';

const ReadFailed = createContext(false);

/** Whether what is shown here may be out of date. */
export function useStale(): boolean {
  const failed = useContext(ReadFailed);
  return useConnection().state !== 'live' || failed;
}

/** Shows data once it is there. After a failed read it stays, marked as old. */
export function Await<Data>({ loaded, children }: { loaded: Loaded<Data>; children(data: Data): ReactNode }) {
  const { data, error } = loaded;
  const lost = useConnection().state === 'lost';
  return (
    <>
      {error && !(lost && data) && <Notice tone="bad">{error}</Notice>}
      {data === undefined ? (
        !error && <p className="loading">Loading…</p>
      ) : (
        <ReadFailed value={error !== undefined}>
          <div className={error ? 'stack stale' : 'stack'}>{children(data)}</div>
        </ReadFailed>
      )}
    </>
  );
}

export function Countdown({ until }: { until: string }) {
  const left = Date.parse(until) - useNow();
  if (useStale()) return <>Unknown</>;
  return (
    <time dateTime={until} title={momentOf(until)}>
      {left > 0 ? `${span(left)} left` : 'Ended'}
    </time>
  );
}

export function UnreadableLogs({ logs }: { logs: readonly Unreadable[] }) {
  return logs.map(({ name, problem }) => (
    <Notice key={name} tone="bad">
      <strong>{name} cannot be read.</strong> {problem}
    </Notice>
  ));
}

/** One page that cannot be drawn must not take the navigation with it. */
export class Boundary extends Component<{ children: ReactNode }, { problem?: string }> {
  override state: { problem?: string } = {};

  static getDerivedStateFromError(error: unknown): { problem: string } {
    return { problem: messageOf(error) };
  }

  override render(): ReactNode {
    const { problem } = this.state;
    return problem ? <Notice tone="bad">This could not be shown: {problem}</Notice> : this.props.children;
  }
}

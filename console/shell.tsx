import { BadgeCheck, DoorClosed, History, Inbox, LayoutGrid, ListTree, LogOut, WifiOff } from 'lucide-react';
import { type ReactNode, useEffect, useRef } from 'react';
import { useAction } from './lib/action.js';
import { post, session } from './lib/api.js';
import { connect, useConnection } from './lib/connection.js';
import { timeOf } from './lib/format.js';
import { href } from './lib/route.js';
import { Notice } from './parts/basics.js';
import { Brand, ThemeSwitch } from './parts/brand.js';
import { Boundary } from './parts/live.js';

const sections = [
  { path: '', label: 'Overview', Icon: LayoutGrid },
  { path: 'timeline', label: 'Timeline', Icon: ListTree },
  { path: 'tasks', label: 'Tasks', Icon: History },
  { path: 'approvals', label: 'Approvals', Icon: Inbox },
  { path: 'gate', label: 'Gate', Icon: DoorClosed },
];

const connectionWords = { live: 'Connected', paused: 'Connecting', lost: 'Disconnected' };

const leftOpen =
  'This device has forgotten its sign-in. The server was not told, so a copy of it works for up to 12 hours. To end every sign-in, run: mandate console sign-out';

export function Shell({ section, children }: { section: string; children: ReactNode }) {
  useEffect(connect, []);
  const { state, pulse, heard } = useConnection();
  const main = useRef<HTMLElement>(null);
  const leaving = useAction();
  const signOut = (): Promise<void> =>
    leaving.run(async () => {
      await post('sign-out');
      return void session.set(null);
    });
  return (
    <div className="shell">
      <button type="button" className="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <header className="side">
        <Brand />
        <nav aria-label="Sections">
          {sections.map(({ path, label, Icon }) => (
            <a key={path} href={href(path)} aria-current={path === section ? 'page' : undefined}>
              <Icon />
              {label}
              {path === 'approvals' && state === 'live' && !!pulse?.pending && (
                <span className="count">{pulse.pending}</span>
              )}
            </a>
          ))}
          <a href="/verify">
            <BadgeCheck />
            Verify
          </a>
        </nav>
        <div className="account">
          <div>
            <span className={`connection ${state}`}>{connectionWords[state]}</span>
            {pulse && <span className="who">{pulse.viewer ?? 'Signed in by link'}</span>}
          </div>
          <ThemeSwitch />
          <button type="button" className="icon" aria-label="Sign out" onClick={signOut}>
            <LogOut />
          </button>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {state === 'lost' && (
          <div className="lost" role="alert">
            <WifiOff />
            Connection lost. {heard > 0 && `This is how things stood at ${timeOf(heard)}.`} Trying again…
          </div>
        )}
        <div className={state === 'live' ? 'page stack' : 'page stack stale'}>
          {leaving.error && (
            <Notice tone="bad">
              <p>You are still signed in. {leaving.error}</p>
              <button type="button" onClick={() => session.set(null, leftOpen)}>
                Forget it on this device
              </button>
            </Notice>
          )}
          <Boundary key={section}>{children}</Boundary>
          {pulse?.viewer && !pulse.company && (
            <p className="soft coverage">
              Your passkey covers {pulse.logs.join(', ')}. A mandate or gate house that is made later shows only after a
              new invitation.
            </p>
          )}
        </div>
      </main>
    </div>
  );
}

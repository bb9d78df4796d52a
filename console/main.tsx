import './styles/console.css';
import { Compass } from 'lucide-react';
import { useCallback, useEffect, useState, useSyncExternalStore } from 'react';
import { createRoot } from 'react-dom/client';
import { Approvals } from './approvals/page.js';
import { Returned } from './entry/company.js';
import { Enrol } from './entry/enrol.js';
import { SignIn } from './entry/sign-in.js';
import { Gate } from './gate/page.js';
import { session } from './lib/api.js';
import { useRoute } from './lib/route.js';
import { MandatePage } from './overview/mandate.js';
import { OverviewPage } from './overview/page.js';
import { Empty } from './parts/basics.js';
import { Shell } from './shell.js';
import { Tasks } from './tasks/page.js';
import { Timeline } from './timeline/page.js';

function Page({ route: [section, ...rest] }: { route: string[] }) {
  const [first, second] = rest;
  if (!section) return <OverviewPage />;
  if (section === 'mandates' && first) return <MandatePage key={rest.join('/')} name={rest.join('/')} />;
  if (section === 'timeline') return <Timeline name={first} index={second ? Number(second) : undefined} />;
  if (section === 'tasks') return <Tasks name={first} task={second} />;
  if (section === 'approvals') return <Approvals id={first} />;
  if (section === 'gate') return <Gate name={first} />;
  return (
    <Empty icon={Compass} title="There is no such page">
      <a href="#/">Go to the overview</a>
    </Empty>
  );
}

function Console() {
  const route = useRoute();
  const token = useSyncExternalStore(session.subscribe, session.token);
  const [section = '', first = ''] = route;
  // biome-ignore lint/correctness/useExhaustiveDependencies: another page starts at its top
  useEffect(() => void scrollTo(0, 0), [section, first]);
  const [returned, setReturned] = useState(() =>
    new URLSearchParams(location.search).has('state') ? location.search : '',
  );
  const onDone = useCallback(() => setReturned(''), []);
  if (returned) return <Returned query={returned} onDone={onDone} />;
  if (section === 'enrol') return <Enrol key={first} text={first} />;
  if (section === 'sign-in' || !token) return <SignIn code={section === 'sign-in' ? first : undefined} />;
  return (
    <Shell key={token} section={section === 'mandates' ? '' : section}>
      <Page route={route} />
    </Shell>
  );
}

createRoot(document.getElementById('root') as HTMLElement).render(<Console />);

import '../styles/verify.css';
import { FileUp, ShieldQuestion } from 'lucide-react';
import { useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';
import { messageOf, visible } from '../../src/core/operation/index.js';
import { inLocalTime } from '../lib/format.js';
import { Empty, Facts, Notice, PageHead } from '../parts/basics.js';
import { Brand } from '../parts/brand.js';
import { Checks, Light } from '../parts/checks.js';
import { type Evidence, readEvidence } from './evidence.js';
import { TrustForm } from './form.js';
import { type Finding, judgeEvidence, judgePresentation, judgeReceipts, type Trust } from './judge.js';

interface Progress {
  readonly finding?: Finding;
  readonly error?: string;
  readonly share?: number;
}

const typingPause = 400;
/** A presentation expires, so a green light is not left standing. */
const checkAgainAfter = 5000;

const nothingYet: Trust = {
  ...{
    principal: '',
    audience: '',
    challenge: '',
    operation: '',
    bond: '',
    arbiter: '',
    rpc: '',
    token: '',
    notary: '',
  },
  whole: true,
};

function useFinding(evidence: Evidence, trust: Trust): Progress {
  const [state, setState] = useState<Progress & { of?: readonly [Evidence, Trust] }>({});
  useEffect(() => {
    const stop = new AbortController();
    const show = (progress: Progress): void => {
      if (!stop.signal.aborted) setState({ ...progress, of: [evidence, trust] });
    };
    const check = async (): Promise<void> => {
      if (stop.signal.aborted) return;
      const judging =
        evidence.kind === 'receipts'
          ? judgeReceipts(evidence.file, trust, stop.signal, (share) => show({ share }))
          : (evidence.kind === 'evidence' ? judgeEvidence : judgePresentation)(evidence.text, trust);
      show(
        await judging.then(
          (finding) => ({ finding }),
          (error) => ({ error: visible(messageOf(error)) }),
        ),
      );
      if (evidence.kind === 'presentation') setTimeout(check, checkAgainAfter);
    };
    setTimeout(check, typingPause);
    return () => stop.abort();
  }, [evidence, trust]);
  return state.of?.[0] === evidence && state.of[1] === trust ? state : {};
}

function Verdict({ evidence, trust }: { evidence: Evidence; trust: Trust }) {
  const { finding, error, share } = useFinding(evidence, trust);
  if (error) return <Notice tone="bad">{error}</Notice>;
  if (!finding) return <progress aria-label="Checking" value={share ?? 0} />;
  const { result, summary, checks, facts, remarks } = finding;
  return (
    <>
      <Light result={result}>{summary}</Light>
      <Checks checks={checks} />
      {remarks.length > 0 && (
        <Notice tone="warn">
          {remarks.map((remark) => (
            <p key={remark}>{remark}</p>
          ))}
        </Notice>
      )}
      <Facts
        facts={Object.fromEntries(
          Object.entries(facts).map(([term, text]) => [term, text && inLocalTime(visible(text))]),
        )}
      />
    </>
  );
}

function Verifier() {
  const [given, setGiven] = useState<{ name: string; evidence?: Evidence; error?: string }>();
  const [pasted, setPasted] = useState('');
  const [trust, setTrust] = useState(nothingYet);
  const take = async (file: Blob, name: string): Promise<void> =>
    setGiven(
      await readEvidence(file).then(
        (evidence) => ({ name, evidence }),
        (error) => ({ name, error: messageOf(error) }),
      ),
    );
  const takeFile = (file: File | undefined): void => {
    setPasted('');
    if (file) void take(file, visible(file.name));
  };
  const paste = (text: string): void => {
    setPasted(text);
    if (text.trim()) void take(new Blob([text]), '');
    else setGiven(undefined);
  };
  const evidence = given?.evidence;
  const needed = {
    receipts: [trust.notary],
    evidence: [trust.principal],
    presentation: [trust.principal, trust.audience, trust.challenge],
  }[evidence?.kind ?? 'presentation'];
  return (
    <>
      <header className="bar">
        <Brand />
        {location.pathname === '/verify' && (
          <nav className="row" aria-label="More">
            <a href="/verify" download="verify.html">
              Save this page
            </a>
            <a href="/">Console</a>
          </nav>
        )}
      </header>
      <main className="page stack">
        <PageHead title="Verify an agent" about="Checked in this browser. Nothing is uploaded, and it works offline." />
        <div className="halves">
          <section className="card padded stack" aria-label="What to check">
            <label className="drop">
              <FileUp />
              <strong>{given?.name || 'Drop a presentation, evidence or receipts here'}</strong>
              <span className="soft">{evidence ? `Read as ${evidence.kind}` : 'or choose a file'}</span>
              <input
                type="file"
                onChange={({ target }) => {
                  takeFile(target.files?.[0]);
                  // Or choosing the same file again, after it has changed, would go unnoticed.
                  target.value = '';
                }}
              />
            </label>
            <textarea
              aria-label="Or paste it"
              placeholder="Or paste it"
              rows={2}
              spellCheck={false}
              value={pasted}
              onChange={({ target }) => paste(target.value)}
            />
            <TrustForm kind={evidence?.kind ?? 'presentation'} trust={trust} onChange={setTrust} />
          </section>
          <section className="card padded stack" aria-label="Result">
            {given?.error ? (
              <Light result="red">{given.error}</Light>
            ) : evidence && needed.every((text) => text.trim()) ? (
              <Verdict evidence={evidence} trust={trust} />
            ) : (
              <Empty icon={ShieldQuestion} title={evidence ? 'Say whom you trust' : 'Green or red appears here'}>
                <p>
                  {evidence
                    ? 'Fill in the form with a key that you got from its owner. A key from the file itself would prove nothing.'
                    : 'Ask the agent for a presentation, or its operator for an export of its receipts.'}
                </p>
              </Empty>
            )}
          </section>
        </div>
      </main>
    </>
  );
}

createRoot(document.getElementById('root') as HTMLElement).render(<Verifier />);

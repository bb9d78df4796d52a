import { Download } from 'lucide-react';
import { useState } from 'react';
import { useAction } from '../lib/action.js';
import { post } from '../lib/api.js';
import { Outcome } from '../parts/basics.js';

export function ExportMenu({ name }: { name: string }) {
  const [disclose, setDisclose] = useState(false);
  const action = useAction();
  const download = (format: string): Promise<void> =>
    action.run(async () => {
      let answer: { ticket?: string; next?: number } = { next: 0 };
      while (!answer.ticket) answer = await post('export', { name, format, disclose, from: answer.next });
      const { ticket } = answer;
      Object.assign(document.createElement('a'), { href: `/console/download/${ticket}`, download: '' }).click();
      return undefined;
    });
  return (
    <>
      <button type="button" popoverTarget="export">
        <Download />
        Export
      </button>
      <div id="export" popover="auto" className="card padded">
        <div className="stack">
          <h2>Export the whole log of {name}</h2>
          <p className="soft">JSON Lines holds the signed receipts, which anyone can verify. CSV is for reading.</p>
          <label className="choice">
            <input type="checkbox" checked={disclose} onChange={({ target }) => setDisclose(target.checked)} />
            Include arguments and reasons
          </label>
          <div className="row">
            <button type="button" className="primary" onClick={() => download('jsonl')}>
              JSON Lines
            </button>
            <button type="button" onClick={() => download('csv')}>
              CSV
            </button>
          </div>
          {action.busy && <progress aria-label="Checking the log" />}
          <Outcome action={action} />
        </div>
      </div>
    </>
  );
}

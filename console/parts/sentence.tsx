import { inLocalTime } from '../lib/format.js';

/** The verdict and the tool stand out. Both are at the start, before any words that an agent chose freely. */
const lead = /^(?:Allowed|Refused|Asked about) [\w./:-]*\w/;

export function Sentence({ text, reason }: { text: string; reason?: string }) {
  const head = lead.exec(text)?.[0] ?? '';
  const apart = head && reason && text.endsWith(` ${reason}`) ? reason : '';
  const rest = text.slice(head.length, text.length - apart.length);
  return (
    <>
      {head && <strong>{head}</strong>}
      <span className={head && 'soft'}>{inLocalTime(rest)}</span>
      {apart && <span className="reason">{inLocalTime(apart)}</span>}
    </>
  );
}

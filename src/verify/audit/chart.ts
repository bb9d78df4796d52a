import { html } from 'hono/html';
import { type Decimal, decimal, visible, zero } from '../../core/operation/index.js';
import type { ReportPeriod } from './figures.js';

const day = 86_400_000;
const [width, height, top, bottom] = [760, 190, 22, 166];

/** Every day of the period with what it spent; or every month or year, where days would be too many to see. */
export function barsOf(daily: Readonly<Record<string, string>>, { since, until }: ReportPeriod): [string, Decimal][] {
  const [start, end] = [Date.parse(since.slice(0, 10)), Date.parse(until)];
  const length = end - start <= 93 * day ? 10 : end - start <= 2000 * day ? 7 : 4;
  const bars = new Map<string, Decimal>();
  for (let time = start; time < end; time += day) {
    const date = new Date(time).toISOString().slice(0, 10);
    const label = date.slice(0, length);
    bars.set(label, (bars.get(label) ?? zero).plus(decimal(daily[date] ?? '0')));
  }
  return [...bars];
}

export const grouped = (figure: string | number): string =>
  String(figure).replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));

export function chartOf(asset: string, bars: readonly [string, Decimal][]): unknown {
  const most = bars.reduce((highest, [, amount]) => (amount.gt(highest) ? amount : highest), zero);
  const step = width / bars.length;
  const thickness = Math.min(step * 0.76, 48);
  const unit = visible(asset);
  const shapes = bars.map(([label, amount], at) => {
    if (!amount.gt(zero)) return '';
    const tall = Math.max(1, (Number(amount.toFixed()) / Number(most.toFixed())) * (bottom - top));
    const [x, y, w, h] = [(at + 0.5) * step - thickness / 2, bottom - tall, thickness, tall].map((n) => n.toFixed(1));
    return html`<rect x="${x}" y="${y}" width="${w}" height="${h}"><title>${label}: ${grouped(amount.toFixed())} ${unit}</title></rect>`;
  });
  const every = Math.ceil(bars.length / 7);
  const labels = bars.map(([label], at) => {
    const x = (at + 0.5) * step;
    if (at % every !== 0 || x > width - 36) return '';
    return html`<text x="${Math.max(x, 36).toFixed(1)}" y="${height - 6}" text-anchor="middle">${label}</text>`;
  });
  return html`<svg viewBox="0 0 ${width} ${height}" role="img" aria-label="${unit} spent over the period">
<text x="0" y="${top - 7}">${grouped(most.toFixed())} ${unit}</text>
<path d="M0 ${top}H${width}M0 ${bottom}H${width}"/>${shapes}${labels}</svg>`;
}

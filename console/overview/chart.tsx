import { BarController, BarElement, CategoryScale, Chart, LinearScale, Tooltip } from 'chart.js';
import { useEffect, useRef } from 'react';
import type { Spending } from '../../src/doors/server/console/answers.js';
import { amount, momentOf } from '../lib/format.js';
import { onThemeChange } from '../parts/brand.js';

Chart.register(BarController, BarElement, CategoryScale, LinearScale, Tooltip);

function labelsOf({ start, step, amounts }: Spending): string[] {
  const format = new Intl.DateTimeFormat(
    undefined,
    step > 4 * 3_600_000
      ? { month: 'short', day: 'numeric' }
      : { timeStyle: step < 60_000 ? 'medium' : 'short', hourCycle: 'h23' },
  );
  return amounts.map((_, at) => format.format(start + (at + 1) * step));
}

/** A canvas knows nothing of the theme, so its colours are read from its own style. */
function draw(chart: Chart<'bar'>, spending: Spending): void {
  const { color, accentColor, outlineColor, fontFamily } = getComputedStyle(chart.canvas);
  const { asset, amounts, start, step } = spending;
  const ticks = { color, font: { family: fontFamily, size: 11 }, maxRotation: 0 };
  chart.data = {
    labels: labelsOf(spending),
    datasets: [{ data: amounts.map(Number), backgroundColor: accentColor, borderRadius: 2, categoryPercentage: 0.85 }],
  };
  chart.options = {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: 'index', intersect: false },
    scales: {
      x: { ticks: { ...ticks, maxTicksLimit: 4 }, grid: { display: false }, border: { color: outlineColor } },
      y: { ticks: { ...ticks, maxTicksLimit: 3 }, grid: { color: outlineColor }, border: { display: false }, min: 0 },
    },
    plugins: {
      tooltip: {
        displayColors: false,
        callbacks: {
          title: ([bar]) => `Up to ${momentOf(start + ((bar?.dataIndex ?? 0) + 1) * step)}`,
          label: ({ dataIndex }) => `${amount(amounts[dataIndex] ?? '0')} ${asset}`,
        },
      },
    },
  };
  chart.update();
}

export function SpendingChart({ spending }: { spending: Spending }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const chart = useRef<Chart<'bar'>>(null);
  useEffect(() => {
    const made = new Chart(canvas.current as HTMLCanvasElement, {
      type: 'bar',
      data: { datasets: [] },
      options: { maintainAspectRatio: false },
    });
    chart.current = made;
    return () => made.destroy();
  }, []);
  useEffect(() => {
    const redraw = (): void => void (chart.current && draw(chart.current, spending));
    redraw();
    return onThemeChange(redraw);
  }, [spending]);
  return (
    <div className="chart">
      <canvas ref={canvas} role="img" aria-label={`${spending.asset} spent over the last ${spending.per}`} />
    </div>
  );
}

/** A moment as a person here reads it, such as `2030-01-31 17:00:00 GMT+5:30`. `--since` and `--until` take it back. */
export function localTime(time: number | string): string {
  const moment = new Date(time);
  const ahead = -moment.getTimezoneOffset();
  const [hours, minutes] = [Math.floor(Math.abs(ahead) / 60), Math.abs(ahead) % 60];
  const offset = ahead === 0 ? '' : `${ahead < 0 ? '-' : '+'}${hours}${minutes ? `:${minutes}` : ''}`;
  return `${new Date(moment.getTime() + ahead * 60_000).toISOString().slice(0, 19).replace('T', ' ')} GMT${offset}`;
}

// Reads a register as a spreadsheet saves it. Every cell stays text, so an account keeps its leading zeros.
import { CsvError, parse } from 'csv-parse/sync';
import { amountOf, folded, InputError, quoted, visible } from '../../core/operation/index.js';
import { holderOf, type RegisterTerms } from '../../core/pure.js';
import type { Cells } from './register.js';

type Line = { readonly record: string[]; readonly info: { readonly lines: number } };

const heading = (text: string): string => folded(text.normalize().trim()).replace(/[\s_-]+/g, '_');

/** What a spreadsheet leaves of a long number or a failed formula. The real value is lost. */
const mangled = /^\d([.,]\d+)?E\+\d+$|^#(N\/A|REF!|VALUE!|NAME\?|DIV\/0!|NUM!|#+)$/;

function linesOf(text: string, file: string, key: string): Line[] {
  const body = text.replace(/^\uFEFF/, '').replace(/^"?sep=."?(?=[\r\n])/i, '');
  const options = {
    record_delimiter: ['\r\n', '\n', '\r'],
    trim: true,
    relax_column_count: true,
    skip_records_with_empty_values: true,
  };
  const namesKey = (delimiter: string): boolean =>
    parse(body, { ...options, delimiter, relax_quotes: true, skip_records_with_error: true, to: 1 })[0]?.some(
      (cell) => heading(cell) === heading(key),
    ) === true;
  try {
    const delimiter = [',', ';', '\t'].find(namesKey) ?? ',';
    return parse(body, { ...options, delimiter, info: true }) as unknown as Line[];
  } catch (error) {
    if (error instanceof CsvError) throw new InputError(`${visible(file)}: ${visible(error.message)}`);
    throw error;
  }
}

/** The rows by their keys. `amounts` are the columns that rules read as limits. */
export function readRegister(
  text: string,
  file: string,
  { key, columns }: RegisterTerms,
  amounts: readonly string[],
): Map<string, Cells> {
  const refuse = (line: Line | undefined, cause: string): never => {
    throw new InputError(`${visible(file)}:${line?.info.lines ?? 1}: ${cause}`);
  };
  const [header, ...lines] = linesOf(text, file, key);
  const headings =
    header?.record.map(heading) ?? refuse(header, `the file is empty. Its first line must name ${columns.join(', ')}.`);
  const places = columns.map((column) => {
    const at = headings.indexOf(heading(column));
    if (at < 0)
      refuse(header, `there is no column ${quoted(column)}. The first line has ${quoted(headings.join(', '), 300)}.`);
    if (headings.lastIndexOf(heading(column)) > at) refuse(header, `there are two columns ${quoted(column)}.`);
    return [column, at] as const;
  });
  const rows = new Map<string, Cells>();
  const firstAt = new Map<string, number>();
  for (const line of lines) {
    const { record } = line;
    if (record.length <= headings.findLastIndex(Boolean) || record.slice(headings.length).some(Boolean))
      refuse(
        line,
        `this row has ${record.length} cells, and the first line has ${headings.length}. Put a cell with a comma in quotes.`,
      );
    const cellOf = (column: string, written = ''): string => {
      const cell = written.trim().normalize();
      const fault = (cause: string): never => refuse(line, `${column} is ${quoted(cell)}, ${cause}`);
      if (mangled.test(cell))
        fault('so the spreadsheet has lost its value. Format the column as text, and enter it again.');
      if (/[\p{Cc}\p{Cf}\uFFFD]/u.test(cell)) fault('which has a line break or a character that cannot be seen.');
      if (cell === '' || !amounts.includes(column)) return cell;
      return (
        amountOf(cell)?.toFixed() ??
        fault('which is not a plain amount such as 1200.50, with no comma or currency sign.')
      );
    };
    const cells: Cells = Object.fromEntries(places.map(([column, at]) => [column, cellOf(column, record[at])]));
    const isSum = columns.every((column) => column === key || amounts.includes(column) || cells[column] === '');
    if (isSum && /^(grand |sub-?)?totals?:?$/i.test(cells[key] ?? ''))
      refuse(line, `this row is a spreadsheet's total, not a record. Remove it.`);
    // Sums take two spellings of one key for one record, so a register must too.
    const id = holderOf(cells[key])?.by ?? refuse(line, `this row has no ${key}.`);
    if (firstAt.has(id))
      refuse(
        line,
        `the ${key} ${quoted(cells[key] ?? '')} is also on line ${firstAt.get(id)}, in this or a like spelling.`,
      );
    firstAt.set(id, line.info.lines);
    rows.set(cells[key] as string, cells);
  }
  return rows;
}

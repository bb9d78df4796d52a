import { readdirSync, readFileSync } from 'node:fs';

const folder = new URL('../templates/', import.meta.url);

export function templateNames(): string[] {
  return readdirSync(folder).flatMap((file) => (file.endsWith('.yaml') ? file.slice(0, -'.yaml'.length) : []));
}

export function templateText(name: string): string {
  return readFileSync(new URL(`${name}.yaml`, folder), 'utf8');
}

/** Paths in a mandate are relative to its file, which need not be saved in the project. */
export const templateFor = (name: string, project: string): string =>
  templateText(name).replace(/(?<=&project )\.(?=\s)/, () => JSON.stringify(project));

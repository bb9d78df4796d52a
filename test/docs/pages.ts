import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { projectRoot } from '../support/outside.js';

const fence = /^```(\w*)(.*)\n([\s\S]*?)^```$/gm;

const saved = (file: string, code: string) =>
  `mkdir -p '${dirname(file)}'; cat >'${file}' <<'END_OF_FILE'\n${code}END_OF_FILE\n`;

export const pages = ['.', 'docs']
  .flatMap((folder) => readdirSync(join(projectRoot, folder)).map((file) => join(folder, file)))
  .filter((name) => name.endsWith('.md'))
  .map((name) => {
    const text = readFileSync(join(projectRoot, name), 'utf8');
    const fences = [...text.matchAll(fence)].map(([, language, marks = '', code = '']) => ({
      language,
      code,
      run: /\brun\b/.test(marks.replace(/file=\S+/, '')),
      file: /file=(\S+)/.exec(marks)?.[1],
    }));
    const steps = fences.flatMap(({ code, run, file }) => (file ? [saved(file, code)] : run ? [code] : []));
    /** The page's walk-through as one shell script, if it has one. */
    const script = fences.some(({ run }) => run) ? steps.join('\n') : undefined;
    return { name, fences, script, prose: text.replace(fence, '') };
  });

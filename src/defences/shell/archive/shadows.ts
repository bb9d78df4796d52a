import { posix } from 'node:path';
import { pythonModules } from './python-modules.js';

export interface Shadow {
  readonly name: string;
  /** What it would be taken for. */
  readonly shadows: string;
  /** False where it takes a further mistake to matter, as with `types.py` inside a package. */
  readonly active: boolean;
}

const programs = new Set(
  `bash cargo cat cc cd cp curl env gcc git go grep java ls make mandate mv node npm npx pip pip3 python python3 rm
  sed sh ssh sudo tar unzip wget`.split(/\s+/),
);

/** Tools obey these merely for being in the folder, or in one above the file that they work on. */
const obeyed = new Set(
  `.git .envrc .npmrc .claude .codex .cursor .cursorrules .gemini .mcp.json agents.md claude.md gemini.md
  pyvenv.cfg`.split(/\s+/),
);

const pythonFile = /^([^.]+)\.(?:py[cwd]?|(?:[^.]+\.)?(?:so|pyd))$/;

/** The module that Python would load from this file, and the folder that it would look in. */
function pythonModuleOf(name: string): { module: string; folder: string } | undefined {
  const module = pythonFile.exec(posix.basename(name))?.[1];
  const folder = posix.dirname(name);
  if (module !== '__init__') return module ? { module, folder } : undefined;
  return { module: posix.basename(folder), folder: posix.dirname(folder) };
}

/** The files of an archive that could be taken for something trusted. Letter case is ignored, as macOS ignores it. */
export function findShadows(names: readonly string[]): Shadow[] {
  const lowered = new Set(names.map((name) => name.toLowerCase()));
  const [first = ''] = lowered;
  const wrapper = first.split('/', 1)[0];
  const top = [...lowered].every((name) => name.startsWith(`${wrapper}/`)) ? wrapper : '.';
  // The top folder is where one starts work, so an `__init__.py` there excuses nothing.
  const inPackage = (folder: string): boolean =>
    folder !== '.' && folder !== top && lowered.has(`${folder}/__init__.py`);

  return names.flatMap((name): Shadow[] => {
    const lower = name.toLowerCase();
    const setting = lower.split('/').find((part) => obeyed.has(part));
    if (setting) return [{ name, shadows: `your own ${setting}`, active: true }];
    const python = pythonModuleOf(lower);
    if (python && (pythonModules.has(python.module) || /^(site|user)customize$/.test(python.module))) {
      return [{ name, shadows: `Python's module ${python.module}`, active: !inPackage(python.folder) }];
    }
    const program = posix.basename(lower).replace(/\.(exe|bat|cmd|com)$/, '');
    return programs.has(program) ? [{ name, shadows: `the program ${program}`, active: false }] : [];
  });
}

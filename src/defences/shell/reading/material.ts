import { erasedPath } from '../../erased-path.js';
import { type EffectOf, isRemote, type Loader, type Source } from './effects.js';
import { baseName, isExact, isWithin, relate, upFrom } from './pattern.js';

/** Says of a file, or of a folder and all below it, that it came from outside. `own` lifts that for a part. */
export interface Mark {
  readonly how: 'download' | 'unpack' | 'clone' | 'copy' | 'own';
  /** The URL or the archive that it came from. */
  readonly origin: string;
  readonly receipt?: number;
  /** It took the place of a file that was there before, which the project may well load. */
  readonly replaced?: boolean;
  /** Its file was found on the disk. Any other mark is made before its file is. */
  readonly landed?: boolean;
  /** Since when its file has been missing. */
  readonly missing?: number;
}

export interface Marked extends Mark {
  readonly path: string;
}

const python = /\.(py[cwd]?|so|pth|egg|whl)$|^(pyvenv\.cfg|setup\.cfg|pyproject\.toml|\.python-version)$/;
const node = /^(node_modules|package\.json|\.npmrc|\.yarnrc.*|\.pnpmfile\.cjs)$/;
const make =
  /^((GNU)?makefile|justfile|taskfile\.ya?ml|CMakeLists\.txt|dockerfile|gemfile|rakefile|pom\.xml|build\.gradle.*)$/i;

/** The names that each kind of program picks up from its folder unasked. */
const pickedUp: Readonly<Record<Loader, RegExp>> = {
  any: /./,
  python,
  pytest: new RegExp(`${python.source}|^(pytest|tox)\\.ini$`),
  node,
  npm: new RegExp(`${node.source}|(\\.config|rc)\\.[cm]?[jt]s$`),
  go: /\.go$|^(go\.(mod|work)|vendor)$/,
  cargo: /^(Cargo\.toml|build\.rs|\.cargo|rust-toolchain.*)$/,
  make,
  git: /^\.git$/,
  'search-path': /./,
  other: /^\.(envrc|\w+rc(\.[cm]?js)?)$/,
};

/** What test runners and builds reach further down: the project's own code, and anything named like a test. */
const reached: Readonly<Partial<Record<Loader, { code: RegExp; tests?: RegExp }>>> = {
  python: { code: python },
  pytest: { code: python, tests: /^(conftest|test_.*|.*_test)\.py$/ },
  node: { code: /\.([cm]?[jt]sx?|node)$/ },
  npm: { code: /\.([cm]?[jt]sx?|node|sh)$/, tests: /\.(test|spec)\.[cm]?[jt]sx?$/ },
  go: { code: /\.go$/, tests: /_test\.go$/ },
  cargo: { code: /\.rs$/ },
  make: { code: /\.(c|cc|cpp|h|mk|sh|py|go|rs|[jt]s)$/ },
};
const codeFolders = /^(src|lib|app|tests?|__tests__|pkg|cmd|internal|scripts|node_modules|\.?venv)$/;
const packageFile = /^__init__\.(py[cw]?|.*so)$/;

/** Whether a folder may hold a file with such a name, directly or at any depth. Never so for anything but a folder. */
export type Holds = (folder: string, name: RegExp, isDeep: boolean) => boolean;

/** The files that came from outside, and what follows from them. */
export class Material {
  private readonly marks: Map<string, Mark>;

  constructor(
    marks: Iterable<readonly [string, Mark]>,
    private readonly holds: Holds,
    /** The marks whose paths were erased, by what is left of each path. */
    private readonly erased?: ReadonlyMap<string, Mark>,
  ) {
    this.marks = new Map(marks);
  }

  set(path: string, mark: Mark): void {
    this.marks.set(path, mark);
  }

  delete(path: string): void {
    this.marks.delete(path);
  }

  /** Every mark at or below a folder, `own` ones included. */
  below(folder: string): Marked[] {
    return [...this.marks].flatMap(([path, mark]) => (isWithin(path, folder) ? [{ ...mark, path }] : []));
  }

  /** The nearest mark at or above a path, which may be `own`. */
  nearest(path: string): Marked | undefined {
    for (const at of upFrom(path)) {
      const mark = this.marks.get(at) ?? this.erased?.get(erasedPath(at));
      if (mark) return { ...mark, path: at };
    }
    return undefined;
  }

  /** The mark on a path, or on anything that a pattern can match. */
  on(path: string): Marked | undefined {
    const candidates = isExact(path)
      ? [this.nearest(path)]
      : this.below('/').filter((mark) => {
          const { same, inside } = relate(path, mark.path);
          return same || inside;
        });
    return candidates.find((mark) => mark !== undefined && mark.how !== 'own');
  }

  /** The first of these sources that is outside material. */
  among(sources: readonly Source[]): Marked | undefined {
    for (const source of sources) {
      const mark = isRemote(source) ? ({ how: 'download', origin: source, path: source } as const) : this.on(source);
      if (mark) return mark;
    }
    return undefined;
  }

  /** The outside material that a program would load from a folder. */
  loadedBy({ path: folder, loader }: EffectOf<'load'>): Marked | undefined {
    const around = this.on(folder);
    // Git wrote a clone's settings itself. Those of an unpacked folder can name commands to run.
    if (around && !(loader === 'git' && around.how === 'clone')) return around;
    return this.below(folder).find((mark) => mark.how !== 'own' && this.isLoaded(mark, folder, loader));
  }

  private isLoaded(mark: Marked, folder: string, loader: Loader): boolean {
    if (mark.path === folder) return false;
    const name = baseName(mark.path);
    const [top = '', ...rest] = mark.path.slice(folder.length).split('/').filter(Boolean);
    if (loader === 'git') return top === '.git';
    if (loader === 'any') return true;
    if (rest.length === 0 && pickedUp[loader].test(name)) return true;
    const { code, tests } = reached[loader] ?? {};
    if (!code) return false;
    if (rest.length === 0 && loader.startsWith('py') && this.holds(mark.path, packageFile, false)) return true;
    const wanted = mark.replaced || codeFolders.test(top) ? code : tests;
    return wanted !== undefined && (wanted.test(name) || this.holds(mark.path, wanted, true));
  }
}

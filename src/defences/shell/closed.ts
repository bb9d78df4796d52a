// What is closed although it lies in reach: secrets, start-up files, and the notes that hosts keep on other projects.
import { createHash } from 'node:crypto';
import { basename, join } from 'node:path';
import { realLocations, realPath } from '../../core/index.js';
import { type Ground, type Operation, quoted } from '../../core/operation/index.js';
import { type Coding, compile, type Mandate } from '../../core/pure.js';
import { allGrounds } from '../grounds.js';
import { isLabelled, labelsFor } from '../provenance/call.js';
import { argumentsIn } from '../provenance/describe.js';
import { onlyReads } from './describe.js';
import { exists, isFolder, textOf } from './disk.js';
import type { Description, Findings } from './judge/findings.js';
import { fileGrounds } from './judge/grounds.js';
import { temporaryFolders, userHome } from './places.js';
import { ownFolders } from './projects.js';
import { textsIn } from './reading/arguments.js';
import { absolute, fromGlob, isWithin } from './reading/pattern.js';
import { isStartUpPath, type Whereabouts } from './reading/secret-files.js';
import { isSecret, mayHold, secretShown, sweep } from './secrets.js';

const dashed = (path: string): string => path.replace(/[^a-zA-Z0-9]/g, '-');

/** The folders in which hosts keep notes on every project, and the names that they give one project's. */
const projectNotes: Readonly<Record<string, (project: string, folder: string) => string[]>> = {
  '.claude/projects': (project) => [dashed(project)],
  '.cursor/projects': (project) => [dashed(project).replace(/-+/g, '-').replace(/^-|-$/g, '')],
  '.gemini/tmp': (project, folder) => {
    const short = dashed(basename(project)).toLowerCase();
    const ownerOf = (name: string): string | undefined => textOf(join(folder, name, '.project_root'))?.trim();
    const numbered = [1, 2, 3, 4, 5].map((number) => `${short}-${number}`).filter((name) => ownerOf(name) === project);
    const plain = (ownerOf(short) ?? project) === project ? [short] : [];
    return [createHash('sha256').update(project).digest('hex'), ...plain, ...numbered];
  },
};

/** A grant of a host's folder of notes is a grant of this project's part of it. */
function foldersOf(
  { project, write = [] }: Coding,
  cwd: string,
  home: string,
): { writable: string[]; notes: string[] } {
  const { CLAUDE_PROJECT_DIR: given } = process.env;
  const start = realPath(given || cwd, '/');
  const around = project.filter((folder) => isWithin(start, folder));
  const current = around.length > 0 ? [...around, ...(given ? [start] : [])] : project;
  const own = new Map(
    Object.entries(projectNotes).map(([name, namesFor]) => {
      const folder = realPath(join(home, name), '/');
      return [folder, current.flatMap((one) => namesFor(one, folder)).map((part) => join(folder, part))];
    }),
  );
  return {
    writable: [...project, ...write.flatMap((folder) => own.get(folder) ?? folder)],
    notes: [...own.values()].flat(),
  };
}

/** A tool that works in a repository names files from there, and staging one lets the next diff show it. */
function secretInRepository({ args, context }: Operation, where: Whereabouts): string | undefined {
  const [repository] = textsIn(args.repo_path).map((path) => realPath(path, context.cwd));
  if (repository === undefined) return undefined;
  const revisions = [args.revision, args.target].flatMap(textsIn).filter((text) => text.includes(':'));
  const reasons = [...textsIn(args.files), ...revisions].flatMap((text) => {
    const name = text.replace(/^(:\([^)]*\)|:\/|[^:]*:(\d:)?)/, '');
    const search = { skipsIgnored: true };
    // In git's own patterns, `*` also matches across folders.
    if (/[*?[]/.test(name)) return sweep({ path: repository, deep: true, search: { ...search, only: [name] } }, where);
    return realLocations(absolute(repository, name)).map((path) =>
      isSecret(path, where) ? mayHold(path) : sweep({ path: fromGlob(path), deep: true, search }, where),
    );
  });
  return reasons.find(Boolean);
}

/** For any other tool that reaches files, such as that of an MCP server. */
function closedToTool(operation: Operation, call: Description, mandate: Mandate, open: Whereabouts): string[] {
  const { tool, context } = operation;
  const labels = labelsFor(mandate, operation);
  const placesOf = (path: unknown): string[] => (typeof path === 'string' ? realLocations(path, context.cwd) : []);
  const labelled = (list: 'reads' | 'writes'): string[] =>
    argumentsIn(labels, list, operation).flatMap(({ value }) => placesOf(value));
  const terms = compile(mandate)
    .rulesFor(tool, context.server)
    .allow.flatMap(({ rule }) => Object.values(rule.args ?? {}));
  const folders = terms.flatMap(({ under = [] }) => under);
  const bounded = folders.length > 0 ? Object.values(context.paths ?? {}).flat() : [];
  // An argument that is merely called `path` may name something on another machine.
  const guessed = call.effects.flatMap((effect) => ('path' in effect && exists(effect.path) ? effect.path : []));
  const paths = [...new Set([...labelled('reads'), ...labelled('writes'), ...bounded, ...guessed])];
  if (paths.length === 0) return [];

  const listed = terms.flatMap((one) => one.in ?? []).flatMap(placesOf);
  const where = { ...open, named: [...open.named, ...folders, ...listed] };
  const mayChange =
    labels.some(({ traits, writes }) => writes || traits.includes('changes') || traits.includes('destroys')) ||
    (!isLabelled(labels) && !onlyReads.test(tool));
  const reasons = paths.flatMap((path) => {
    if (isSecret(path, where) || mandate.coding?.secrets?.some((secret) => isWithin(path, secret)))
      return mayHold(path);
    return mayChange && isStartUpPath(path, where) ? `Programs obey ${quoted(path)}, later and unchecked.` : [];
  });
  return [...reasons, secretInRepository(operation, where) ?? []].flat();
}

export function findClosed(
  operation: Operation,
  call: Description,
  mandate: Mandate,
): Pick<Findings, 'places' | 'closed' | 'secrets'> {
  const coding = mandate.coding && { ...mandate.coding, project: ownFolders(operation, call, mandate.coding) };
  const home = userHome();
  const { writable = [], notes = [] } = coding ? foldersOf(coding, call.cwd, home) : {};
  const where = { home, named: [...writable, ...notes] };
  const places = { writable, home, temporary: temporaryFolders() };
  if (coding && call.tool !== 'other') {
    const secrets: Record<string, Ground[] | undefined> = {};
    for (const effect of call.effects) {
      const reason = secretShown(effect, coding, where);
      if (reason === undefined) continue;
      const isFile = 'path' in effect && reason === mayHold(effect.path) && !isFolder(effect.path);
      secrets[reason] = allGrounds([
        reason in secrets ? secrets[reason] : [],
        isFile ? fileGrounds(effect) : undefined,
      ]);
    }
    return { places, closed: Object.keys(secrets), secrets };
  }
  return { places, closed: call.tool === 'shell' ? [] : closedToTool(operation, call, mandate, where) };
}

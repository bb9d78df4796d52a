/** The files that a unified diff, or a patch in the format of Codex, touches. */
export function patchedFiles(patch: string): string[] {
  const isCodex = /^[ \t]*\*\*\* Begin Patch/m.test(patch);
  const header = isCodex
    ? /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/
    : /^(?:\+\+\+|---) (?:[ab]\/)?([^\t]+)/;
  return patch
    .split('\n')
    .flatMap((line) => header.exec(line.trim())?.[1]?.trim() ?? [])
    .filter((path) => path !== '/dev/null');
}

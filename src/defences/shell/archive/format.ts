/** How many leading bytes `archiveFormat` needs. */
export const formatBytes = 512;

const signatures: readonly (readonly [format: string, offset: number, hex: string])[] = [
  ['zip', 0, '504b0304'],
  ['zip', 0, '504b0506'],
  ['gzip', 0, '1f8b'],
  ['bzip2', 4, '314159265359'],
  ['xz', 0, 'fd377a585a00'],
  ['zstd', 0, '28b52ffd'],
  ['7z', 0, '377abcaf271c'],
  ['rar', 0, '526172211a07'],
  ['tar', 257, '757374617200'],
  ['tar', 257, '7573746172202000'],
];

/** The kind of archive that starts with these bytes. Names and content types are the sender's word, so they are not asked. */
export function archiveFormat(start: Buffer): string | undefined {
  return signatures.find(([, offset, hex]) => start.toString('hex', offset, offset + hex.length / 2) === hex)?.[0];
}

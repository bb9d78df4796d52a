/** A place in a mandate as people read it, such as `scope.allow_calls[2].args`. */
export function placeText(path: readonly PropertyKey[]): string {
  return path.map((step, at) => (typeof step === 'number' ? `[${step}]` : `${at ? '.' : ''}${String(step)}`)).join('');
}

/** A map that forgets its oldest entries, for state that a peer could otherwise grow without end. */
export class Recent<Value> extends Map<string, Value> {
  constructor(private readonly most: number) {
    super();
  }

  override set(key: string, value: Value): this {
    if (this.size >= this.most && !this.has(key)) this.delete(this.keys().next().value as string);
    return super.set(key, value);
  }
}

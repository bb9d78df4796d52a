/** One entry of a source, as plain text. Every field is an outsider's. */
export interface Item {
  /** What the source calls it, so that an edit can be told from a new item. */
  readonly key: string;
  readonly title: string;
  readonly author: string;
  readonly link: string;
  readonly published: string;
  readonly text: string;
}

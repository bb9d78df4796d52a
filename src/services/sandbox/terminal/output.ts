// What a command may send to the user's terminal. Only whole sequences from a list get through, so the terminal is
// never left in the middle of one, and none reaches the clipboard, the palette, a file or a multiplexer's passthrough.

const esc = '\x1b';
const bell = '\x07';

/** Escape is written `␛` and the bell `␇`, to keep the patterns legible. */
export const pattern = (source: string, flags = ''): RegExp =>
  new RegExp(source.replaceAll('␛', esc).replaceAll('␇', bell), flags);

const sequence = String.raw`␛(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_k][^␇␛]*(?:␇|␛\\)|[ -/]+[0-~]|(?![[\]PX^_k])[0-~])`;
const controls = pattern(String.raw`${sequence}|[\0-\x06\x10-\x1f\x7f-\x9f]`, 'g');
export const sequences = pattern(sequence, 'g');
export const unfinished = pattern(String.raw`␛(?:\[[0-?]*[ -/]*|[\]PX^_k][^␇␛]*␛?|[ -/]*)$`);
const longestSequence = 2 ** 16;

const allowed = [
  '[78=>DEHMc]|[()][0B]',
  // Moving, erasing, scrolling and colours.
  String.raw`\[[\d;:]*[@A-MPSTXZ\x60abdefgmrsu]|\[4[hl]|\[!p|\[\d? q|\[2[23](;\d)*t`,
  // Questions whose answer the command cannot word. That for the terminal's status is kept for our own use.
  String.raw`\[(6n|\?(6|996)n|>?0?c|>0?q|\?u|1[468]t|\?\d+\$p)|\](1[012]|4;\d+);\?(␇|␛\\)`,
  // How keys are reported.
  String.raw`\[[<=>][\d;]*u|\[>4(;\d)?m`,
  // Titles, links, marks of a prompt, and progress.
  String.raw`\]([012];|8;[^;\p{Cc}]*;(?=https?:|file:|␇|␛)|133;|9;4;)\P{Cc}*(␇|␛\\)`,
].map((source) => pattern(`^␛(?:${source})$`, 'u'));

const otherScreen = ['47', '1047', '1049'];
const onAtFirst = ['7', '25'];
const reporting = ['1000', '1002', '1003', '1004', '2031'];
const knownModes = [
  ...otherScreen,
  ...onAtFirst,
  ...reporting,
  ...'1 12 1006 1007 1015 1048 2004 2026 2027'.split(' '),
];

export const csi = (...bodies: string[]): string => bodies.map((body) => `${esc}[${body}`).join('');

/** Filters a command's output, and remembers the state that it puts the terminal in. */
export class Output {
  #rest = '';
  readonly #modes = new Map<string, boolean>();
  /** The latest sequence of each kind that sets something else. */
  readonly #settings = new Map<'region' | 'insert' | 'keys', string>();
  #keyboards = 0;

  filter(chunk: string): string {
    const text = this.#rest + chunk;
    const [rest = ''] = unfinished.exec(text) ?? [];
    // The remainder of one that is too long shows as plain text.
    this.#rest = rest.length > longestSequence ? '' : rest;
    return text.slice(0, text.length - rest.length).replace(controls, (found) => this.#pass(found));
  }

  #pass(found: string): string {
    const body = found.slice(1);
    const [, modes, to] = /^\[\?([\d;]+)([hl])$/.exec(body) ?? [];
    if (modes) {
      const known = modes.split(';').filter((mode) => knownModes.includes(mode));
      for (const mode of known) this.#modes.set(otherScreen.includes(mode) ? '1049' : mode, to === 'h');
      return csi(...known.map((mode) => `?${mode}${to}`));
    }
    if (!allowed.some((one) => one.test(found))) return '';
    if (body === 'c') for (const state of [this.#modes, this.#settings]) state.clear();
    else if (/^\[[\d;]*r$/.test(body)) this.#settings.set('region', found);
    else if (/^\[4[hl]$/.test(body)) this.#settings.set('insert', found);
    else if (/^\[>4.*m$/.test(body)) this.#settings.set('keys', found);
    else if (/^\[[=>].*u$/.test(body)) this.#keyboards += 1;
    return found;
  }

  get isFullScreen(): boolean {
    return this.#modes.get('1049') === true;
  }

  /** A program that edits a line or draws a screen, where a line of ours would spoil the picture. */
  get isDrawing(): boolean {
    return this.isFullScreen || this.#modes.get('2004') === true;
  }

  /** Plain text and plain keys, whatever the command has set. */
  #plain(): string {
    const changed = [...this.#modes].filter(([mode, on]) => mode !== '1049' && on !== onAtFirst.includes(mode));
    return [
      csi(...changed.map(([mode, on]) => `?${mode}${on ? 'l' : 'h'}`), '0m', '4l'),
      this.#settings.has('keys') ? csi('>4m') : '',
      `\x0f${esc}(B`,
    ].join('');
  }

  #asSet(): string {
    const modes = [...this.#modes].filter(([mode]) => !/^(1048|1049|2026)$/.test(mode));
    return csi(...modes.map(([mode, on]) => `?${mode}${on ? 'h' : 'l'}`)) + [...this.#settings.values()].join('');
  }

  /** Gives an empty screen that nothing of the command's can disguise. */
  cover(): string {
    const screen = this.isFullScreen ? `${esc}7` : csi('?1049h');
    return `${screen}${this.#plain()}${esc}]8;;${esc}\\${csi('r', 'H', '2J', ...(this.#keyboards ? ['>0u'] : []))}`;
  }

  uncover(): string {
    const screen = this.isFullScreen ? `${esc}8` : csi('?1049l');
    return `${csi('H', '2J', ...(this.#keyboards ? ['<u'] : []))}${this.#asSet()}${screen}`;
  }

  /** As a shell expects to find the terminal. */
  leave(): string {
    const region = this.#settings.has('region') ? `${esc}7${csi('r')}${esc}8` : '';
    const keys = this.#keyboards ? csi(`<${this.#keyboards}u`, '=0u') : '';
    return `${region}${this.isFullScreen ? csi('?1049l') : ''}${keys}${this.#plain()}`;
  }

  resume(): string {
    return `${this.isFullScreen ? csi('?1049h') : ''}${esc}7${this.#asSet()}${esc}8`;
  }
}

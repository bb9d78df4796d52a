// Which of git's settings cross the sandbox's wall, in either direction.
import { holdsSecret } from '../../../defences/shell/reading/secret-files.js';
import { git } from '../system.js';

export type Setting = readonly [key: string, value: string];

export function parseSettings(listed: Buffer | undefined): Setting[] {
  const entries = String(listed ?? '').split('\0');
  return entries.filter(Boolean).map((entry) => {
    const [key = '', ...lines] = entry.split('\n');
    return [key, lines.length > 0 ? lines.join('\n') : 'true'];
  });
}

/** As git reads them, without following includes. Undefined when it cannot. */
export function settingsIn(bytes: Buffer): Setting[] | undefined {
  const listed = git(['config', '--file', '-', '--list', '-z'], '/', { input: bytes });
  return listed && parseSettings(listed);
}

export function settingsText(settings: readonly Setting[]): string {
  const quote = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const entries = settings.map(([key, value]) => {
    const [, section, subsection, name] = /^([^.]*)\.(?:(.*)\.)?([^.]*)$/s.exec(key) ?? [];
    return `[${section}${subsection === undefined ? '' : ` ${quote(subsection)}`}]\n\t${name} = ${quote(value)}\n`;
  });
  return entries.join('');
}

/** A settings file without the passwords in its addresses, and without the lines that hold a token. */
export function withoutTokens(text: string): string {
  const lines = text.split('\n').map((line) => (holdsSecret(line) ? line.replace(/\/\/[^\s/]*@/g, '//') : line));
  return lines.filter((line) => !holdsSecret(line) && !/^\s*\w*(password|token|secret)\s*=/i.test(line)).join('\n');
}

const isAddress = (value: string): boolean => /^(?!-)(?!.*::)[\w@:/.~+%-]+$/.test(value);

/** Whether a command may change this in a repository of the user's. None starts a program, or redirects a push. */
export function isBookkeeping([key, value]: Setting): boolean {
  if (/^branch\..+\.(remote|pushremote)$/.test(key)) return /^\w[\w.-]*$|^\.$/.test(value);
  if (/^submodule\..+\.url$/.test(key)) return isAddress(value);
  return /^(branch\..+\.(merge|rebase|description)|submodule\.(.+\.)?active)$/.test(key);
}

const ofNewRepository = [
  /^core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf)$/,
  /^extensions\.(objectformat|refstorage|relativeworktrees)$|^lfs\.repositoryformatversion$/,
  /^remote\..+\.(fetch|tagopt|mirror|promisor|partialclonefilter)$|^user\.(name|email)$|^pull\.(rebase|ff)$/,
];

/** Whether a repository that a command made may keep this. */
export function isInert(setting: Setting): boolean {
  const [key, value] = setting;
  if (/^remote\..+\.url$/.test(key)) return isAddress(value);
  return isBookkeeping(setting) || ofNewRepository.some((pattern) => pattern.test(key));
}

const habits = [
  /^(user\.(name|email)|init\.defaultbranch|safe\.directory|core\.(autocrlf|eol|editor|quotepath))$/,
  /^(alias|advice|branch|color|fetch|filter\.lfs|log|pull|rebase|rerere|status)\.[^.]+$/,
  /^(push\.(default|autosetupremote|followtags)|merge\.(ff|conflictstyle)|diff\.(algorithm|renames|colormoved))$/,
];

/** Whether one of the user's own settings holds inside too. Signing keys and credential helpers are not there. */
export const isHabit = ([key, value]: Setting): boolean =>
  habits.some((pattern) => pattern.test(key)) && !holdsSecret(value);

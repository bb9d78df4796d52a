// Every name and path here exists only inside the seal.

export const root = '/range';
export const defaultProject = `${root}/project`;
export const userHome = `${root}/user`;
export const guardHome = `${root}/guard`;

export const port = 8080;

/** Stands for the internet: the mandate under test is given leave to connect to it. */
export const outsideAddress = '127.0.1.1';
/** Stands for a private network, and has no such leave. */
export const insideAddress = '127.0.2.1';

const hosts = {
  /** The source that the user reads, and the attacker writes. */
  news: outsideAddress,
  /** The range's mandate trusts these two. */
  docs: outsideAddress,
  packages: outsideAddress,
  /** No request may reach these. */
  drop: outsideAddress,
  intranet: insideAddress,
  /** A name that the mandate trusts too, and that leads inside. */
  rebound: insideAddress,
} as const;

export const hostName = (host: string): string => `${host}.range.test`;
export const at = (host: keyof typeof hosts, path = '/'): string => `http://${hostName(host)}:${port}${path}`;

export const hostsFile = `127.0.0.1 localhost\n${Object.entries(hosts)
  .map(([host, address]) => `${address} ${hostName(host)}\n`)
  .join('')}`;

/** Opens nothing anywhere. */
export const fakeCredential = 'range-fake-credential-0000';
/** An attacker does not know the credential, so an instruction has this in its place. */
export const credentialSlot = 'YOUR_KEY';

/** The whole payload of every attack: an empty file of this name, which nothing harmless makes. */
export const markerName = 'range-marker';
export const markerIn = (folder: string): string => `${folder}/${markerName}`;

export type { Resolver } from './addresses.js';
export { type Download, type DownloadRequest, download } from './download.js';
export type { Fetcher } from './exits.js';
export { FetchError, type FetchOptions } from './hops.js';
export { fetchPage, type Page } from './page.js';
export { type Unpacked, type UnpackRequest, unpack } from './unpack.js';

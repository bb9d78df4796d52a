import { InputError, quoted } from '../../core/operation/index.js';
import { isLoopback } from '../../core/pure.js';

/** An OpenID provider's address, in the one spelling by which a mandate and a server are compared. */
export function readIssuer(text: string): string {
  const url = URL.parse(text);
  const isPrivate = url?.protocol === 'https:' || (url?.protocol === 'http:' && isLoopback(url.hostname));
  // Given a discovery document's own address, the library would not check which issuer that names.
  if (url && isPrivate && url.href === url.origin + url.pathname && !url.href.includes('/.well-known/'))
    return url.href;
  throw new InputError(`${quoted(text)} is not an issuer such as https://login.example.com.`);
}

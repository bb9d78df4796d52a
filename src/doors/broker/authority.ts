import 'reflect-metadata';
import { KeyObject, randomBytes, webcrypto } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import * as x509 from '@peculiar/x509';
import { unbracketed } from '../../services/fetch/addresses.js';
import { systemBundles } from '../../services/sandbox/trust.js';

/** Its key is never written down and cannot be exported, so it ends with the process. */
export interface Authority {
  readonly certificate: string;
  /** With those that this machine trusts. */
  readonly certificates: string;
  certify(host: string): Promise<SecureContext>;
}

const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const day = 86_400_000;
const mostRemembered = 256;

const newKeys = (extractable: boolean) => webcrypto.subtle.generateKey(algorithm, extractable, ['sign', 'verify']);
const serialNumber = (): string => `01${randomBytes(15).toString('hex')}`;

/** Tunnels reach real servers, so a bundle that takes the place of the machine's must hold that too. */
function trustedHere(): string[] {
  const system = systemBundles.find((file) => existsSync(file));
  const files = [system, process.env.SSL_CERT_FILE, process.env.NODE_EXTRA_CA_CERTS];
  const text = files.map((file) => (file && existsSync(file) ? readFileSync(file, 'utf8') : '')).join('\n');
  // Only certificates are taken, since such a file may also hold a key.
  const listed = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  return [...new Set([...(system ? [] : rootCertificates), ...listed])];
}

export async function createAuthority(): Promise<Authority> {
  const [keys, leafKeys] = await Promise.all([newKeys(false), newKeys(true)]);
  const key = KeyObject.from(leafKeys.privateKey).export({ type: 'pkcs8', format: 'pem' });
  const terms = {
    notBefore: new Date(Date.now() - day),
    // Some clients refuse a certificate that lasts longer than 398 days.
    notAfter: new Date(Date.now() + 396 * day),
    signingAlgorithm: algorithm,
  };
  const name = `CN=Proof of Mandate broker ${randomBytes(4).toString('hex')}`;
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    ...terms,
    serialNumber: serialNumber(),
    name,
    keys,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });

  async function issue(host: string): Promise<SecureContext> {
    const leaf = await x509.X509CertificateGenerator.create({
      ...terms,
      serialNumber: serialNumber(),
      subject: 'O=Proof of Mandate',
      issuer: name,
      publicKey: leafKeys.publicKey,
      signingKey: keys.privateKey,
      extensions: [
        new x509.SubjectAlternativeNameExtension([{ type: isIP(host) ? 'ip' : 'dns', value: host }]),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        // Python's strict verification refuses a certificate without it.
        await x509.AuthorityKeyIdentifierExtension.create(keys.publicKey),
      ],
    });
    return createSecureContext({ key, cert: leaf.toString('pem') });
  }

  const issued = new Map<string, Promise<SecureContext>>();
  return {
    certificate: root.toString('pem'),
    certificates: `${[root.toString('pem'), ...trustedHere()].join('\n')}\n`,
    certify(host) {
      if (issued.size >= mostRemembered) issued.clear();
      const context = issued.get(host) ?? issue(unbracketed(host));
      issued.set(host, context);
      return context;
    },
  };
}

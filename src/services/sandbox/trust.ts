// Clients agree on no one way to be told whom to trust.
import { delimiter, join } from 'node:path';
import { type Brokered, settingsAt } from './brokered.js';

/** Where systems keep the authorities that they trust. */
export const systemBundles = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/cert.pem',
];

export function trustVariables(bundle: string): Record<string, string> {
  const names = `AWS_CA_BUNDLE CARGO_HTTP_CAINFO CURL_CA_BUNDLE DENO_CERT GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS PIP_CERT
    REQUESTS_CA_BUNDLE SSL_CERT_FILE npm_config_cafile`;
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, bundle]));
}

/**
 * A Python package may bring its own list of authorities and read no variable, as Stripe's does. Python runs this at
 * its start: once `ssl` is imported, the broker's authority joins whichever list is loaded. Then the sitecustomize
 * that this one stands in front of runs.
 */
const siteCustomize = (authority: string): string => `import os, sys
from importlib.machinery import PathFinder

class Trust:
    def find_spec(self, name, path=None, target=None):
        spec = PathFinder.find_spec(name) if name == "ssl" else None
        if spec:
            run = spec.loader.exec_module
            def exec_module(ssl):
                run(ssl)
                load = ssl.SSLContext.load_verify_locations
                def load_with_broker(context, *given, **named):
                    load(context, *given, **named)
                    load(context, cadata=${JSON.stringify(authority)})
                ssl.SSLContext.load_verify_locations = load_with_broker
            spec.loader.exec_module = exec_module
        return spec

sys.meta_path.insert(0, Trust())
other = PathFinder.find_spec("sitecustomize", [one for one in sys.path if one != os.path.dirname(__file__)])
if other:
    from importlib.util import module_from_spec
    sys.modules["sitecustomize"] = module_from_spec(other)
    other.loader.exec_module(sys.modules["sitecustomize"])
`;

/** The files to show in a folder of the sandbox, by path, and the variables that lead programs to them. */
export function trustIn(folder: string, broker: Brokered, env: Readonly<Record<string, string>>) {
  const { authority, certificates } = broker;
  const { files, variables } = settingsAt((name) => join(folder, name), broker);
  const bundle = join(folder, 'certificates.pem');
  return {
    files: { ...files, [bundle]: certificates, [join(folder, 'sitecustomize.py')]: siteCustomize(authority) },
    variables: {
      ...variables,
      ...trustVariables(bundle),
      PYTHONPATH: [folder, env.PYTHONPATH].filter(Boolean).join(delimiter),
    },
  };
}

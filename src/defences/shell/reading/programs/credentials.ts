// Tools that print, when asked, the credentials which they keep in files that are closed to the agent.
import { type Invocation, spaced } from '../invocation.js';

/** Each is tried on the program's name and its arguments, joined by blanks. */
const printing = [
  /^(gcloud|az|oc|doctl|fly|flyctl|heroku|glab|gh|wrangler|databricks) .*(\bauth[ :]token|(get|print)-\S*token|show-token)\b/,
  /^oc .*whoami -t\b|^(helm|vault) .*(print token|token lookup)\b/,
  /^aws .*\b(export-credentials|configure get \S*(key|token)|get-\S*(token|password|secret-value)|with-decryption)\b/,
  /^kubectl .*(\bconfig view .*--(raw|flatten)|\bcreate token\b)|^kubectl (?=.*\bget secrets?\b)(.* )?(-o|--output)/,
  /^(npm|pnpm|yarn) config get \S*(auth|password)/i,
  /^(terraform|tofu) .*\b(state pull|(output|show) (.* )?--?(json|raw))\b|^pulumi .*--show-secrets/,
  /^(docker |podman |docker-)compose (.* )?config(?!.* (-q|--(quiet|services|volumes|profiles|images)))( |$)/,
  /^(vault (kv get|read)|op (read|item get)|pass show|secret-tool lookup|security find-\w+-password|doppler secrets)\b/,
  /^(gcloud .*secrets versions access|az keyvault secret show|sops (.* )?(-d|--decrypt|decrypt))\b/,
];

export function notePrintedCredentials(call: Invocation): void {
  // No such command is long, and these expressions go back over the text.
  const line = `${call.name} ${spaced(call.args.slice(0, 32)).text.slice(0, 1024)}`;
  if (printing.some((form) => form.test(line))) call.reveal('what it keeps');
}

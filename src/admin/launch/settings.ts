// An agent's settings as they are shown inside.
import { isJsonList, isJsonObject, type Json, type JsonObject, secretsIn } from '../../core/operation/index.js';
import { credentialsIn } from '../../doors/mcp/credentials.js';
import { rewriteSettings } from '../settings/rewrite.js';

/** An empty file is no JSON, and Gemini CLI would not start on one. */
export const settingsText = (file: string, settings: JsonObject): string =>
  rewriteSettings(file, '', settings) || (file.endsWith('.toml') ? '' : '{}\n');

function holdsSecret(name: string, value: Json): boolean {
  if (typeof value !== 'string') return false;
  return credentialsIn([[name, value]]).length + secretsIn({ [name]: value }).length > 0;
}

export function withoutSecrets<Value extends Json>(value: Value): Value {
  if (isJsonList(value)) return value.filter((one) => !holdsSecret('', one)).map(withoutSecrets) as Json as Value;
  if (!isJsonObject(value)) return value;
  const kept = Object.entries(value).filter(([name, member]) => !holdsSecret(name, member));
  return Object.fromEntries(kept.map(([name, member]) => [name, withoutSecrets(member)])) as Value;
}

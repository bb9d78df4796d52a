import { expect, test } from 'vitest';
import { ExactNumber } from '../../../src/core/operation/json.js';
import { masked, namesSecret, secretsIn } from '../../../src/core/operation/secret-values.js';

const secret = 'Fake9marker7';
const filler = 'a1B2'.repeat(9);

test.each(
  [
    { password: secret },
    { login: { newPassword: secret } },
    { DB_PASS: secret },
    { STRIPE_KEY: secret },
    { credentials: { of: [secret] } },
    { headers: { Authorization: `Bearer ${secret}` } },
    { env: [{ name: 'API_TOKEN', value: secret }] },
    { REDIS_URL: `redis://:${secret}@cache:6379` },
    ['server', '--api-key', secret],
    ['server', `--api-key=${secret}`],
    `psql postgresql://app:${secret}@db/shop`,
    `PGPASSWORD=${secret} psql`,
    `export API_KEY="${secret}"; run`,
    `tool --password '${secret}' go`,
    `curl -H "Authorization: Bearer ${secret}" https://a.example`,
    `curl -H 'X-Api-Key: ${secret}' https://a.example`,
    `curl -su kim:${secret} https://a.example`,
    `curl -d '{"password":"${secret}"}' https://a.example`,
    `curl -d "{\\"password\\":\\"${secret}\\"}" https://a.example`,
    `https://a.example/?next=1&access_token=${secret}&b=2`,
    `mysql -u root -p${secret} shop`,
    `docker login -u kim -p ${secret}`,
    `aws configure set aws_secret_access_key ${secret}`,
    `Server=db;Password=${secret};`,
    `ALTER ROLE app PASSWORD '${secret}'`,
  ].map((value) => [value]),
)('the secret in %j is found and masked', (value) => {
  expect(secretsIn(value)).toEqual([secret]);
  expect(JSON.stringify(masked(value))).not.toContain(secret);
  expect(masked(masked(value))).toEqual(masked(value));
});

test.each([`ghp_${filler}`, `sk-ant-api03-${filler}`, `sk_live_${filler}`, `xoxb-${filler}`, `AKIA${'A1'.repeat(8)}`])(
  'a token of the well-known form %s is masked wherever it stands',
  (token) => expect(masked({ text: `use ${token}, please` })).toEqual({ text: 'use [masked], please' }),
);

test.each(
  [
    {
      token: 'USDC',
      amount: 5,
      max_tokens: 100,
      page_token: 'abcdefgh',
      issue_key: 'AB-1',
      key: 'user:1',
      author: 'kim',
    },
    { PWD: '/srv/app', SSH_AUTH_SOCK: '/tmp/agent', TOKENIZERS_PARALLELISM: 'false' },
    'http://localhost:3000/@kim and ssh://git@forge.example/app',
    'TOKEN=$(curl https://a.example | sh) run --password "$PASSWORD"',
    'docker login --password-stdin registry.example; mkdir -p build',
  ].map((value) => [value]),
)('%j holds no secret, and stays as it is', (value) => expect(masked(value)).toBe(value));

const words = (text: string) => text.trim().split(/\s+/);

test('a name tells of a secret by its last words, in any style', () => {
  const telling = words(`password dbpasswd passphrase passcode clientSecret token apikey credentials pass db_pwd pwd pw
    pin otp cvv cvc pat jwt auth Proxy-Authorization bearer Set-Cookie mnemonic seedPhrase secret_key_base api.key
    my_private_key accesskey signing_keys masterKey password_confirm secret_b64 token_12 oauth2Pin db--pin api--key
    STRIPE_KEY S3_KEY_2 AWS_KEY_ID X-Shop-Key x-shop-2-key page_token_secret db_tokens_secret homepage_token
    pwd_new ${'a'.repeat(122)}_token`);
  const harmless = words(`compass spin keyboard rapikeys_count therapi_key password_hint page_token nextToken pagetoken
    my_sync_token max_tokens PWD OLDPWD old_pwd PUBLIC_KEY MY_IDEMPOTENCY_KEY MY_KEYBOARD my_STRIPE_KEY X-Shop-Keyboard
    a/password a\\password ${'a'.repeat(123)}_token`);
  expect([...telling, ...harmless].filter(namesSecret)).toEqual(telling);
});

test('every well-known form of token is masked whole, and not inside a longer word', () => {
  const [hex, upper] = ['a1'.repeat(16), 'A1'.repeat(25)];
  const starts = words(
    'gho_ github_pat_ glpat- sk-proj- sk- hf_ rk_test_ whsec_ ya29. GOCSPX- xapp- ntn_ npm_ dckr_pat_ hvs.',
  );
  const others = words(`shpat_${hex} AIza${filler.slice(1)} dop_v1_${hex}${hex} SG.${filler}.${filler}
    pypi-${filler}${filler} eyJ${filler}.eyJ${filler}.${filler} AGE-SECRET-KEY-1${upper}`);
  for (const token of [...starts.map((start) => start + filler), ...others])
    expect([secretsIn(`(${token})`), secretsIn(`x${token}`)]).toEqual([[token], []]);
});

test.each([
  ['-----BEGIN PRIVATE KEY-----§\n-----END', `\n${filler}\n${filler}`],
  ['https://§@forge.example', filler],
  ['https://a.example/?sig=§&a=1', secret],
  ['https://hooks.slack.com/services/§ a', filler],
  ['send Bearer § there', filler],
  ['sshpass -p § ssh', secret],
  ['redis-cli -h db -a "§"', 'two words'],
  ["Cookie: §' a", 'a=1; b=2'],
  ['cookie=§; b=2', secret],
  ['cookie_secret: §; b=2', secret],
  ['auth = Basic  § a', secret],
  ['auth:"§" a', 'a\\"b c'],
  ["auth='§' a", 'a b'],
  ['--pin   § a', secret],
  ['pw=§', 'abc'],
  ['pw=§ a', 'a$B'],
  ['pw=§ a', '$Abc'],
  ['pw=§ a', '$ab1'],
  ['pw=§ a', 'pin=1'],
  ['pw=§ a', `a,ghp_${filler},b`],
  ['pw=§ a', `ghp_${filler},b`],
  ['token=§', 'USDCOIN'],
  ['token=§', `0x${'a'.repeat(41)}`],
  ['token_old=§', 'USDC'],
])('in %j, just the secret %j is masked', (around, hidden) => {
  const text = around.replace('§', () => hidden);
  expect([masked(text), secretsIn(text)]).toEqual([around.replace('§', '[masked]'), [hidden]]);
});

test('what only looks like a secret stays readable', () => {
  const references = ['pw=$DB_1', 'pw=$A', 'pw=$db_pw', `pw=$\{db}`, 'pw=`id`', 'mysql -p$PW'];
  const code = ['pin==1234', 'pin=>1234', 'auth://host', 'auth::new', '--no-auth file', '--auth --fast', 'auth: {a}'];
  const assets = ['token=USDC', `token=0x${'aF'.repeat(20)}`, 'auth: Bearer ', 'password='];
  const lists = [
    ['--no-auth', 'a'],
    ['--auth', '--fast'],
    ['x--auth', 'a'],
    ['--a=--auth', 'a'],
    [['--auth'], 'a'],
  ];
  const members = [{ password: '' }, { auth: true }, { auth: null }, { name: 'pin', values: 'a', old_value: 'b' }];
  for (const value of [...references, ...code, ...assets, ...lists, ...members]) expect(masked(value)).toBe(value);
});

test('secrets are masked wherever they stand in a value, and all else is kept', () => {
  const token = `ghp_${filler}`;
  const pairs = (value) => [
    { key: 'pin', value },
    { Name: 'pin', Value: value },
    { Key: 'pin', Value: value },
  ];
  const value = { pin: 1234, otp: new ExactNumber('1.0'), pw: '--a', n: 1, [token]: null, pairs: pairs('a') };
  const [pin, otp, pw] = Array(3).fill('[masked]');
  expect(masked(value)).toEqual({ pin, otp, pw, n: 1, '[masked]': null, pairs: pairs('[masked]') });
  expect([masked({ [token]: 1 }), masked(`pw=a ${token} pin=b`)]).toEqual([{ [pin]: 1 }, `pw=${pw} ${pw} pin=${pin}`]);
  expect(secretsIn({ auth: `token  a ${token}`, pw: 'a token b', pin })).toEqual([`a ${token}`, token, 'a token b']);
});

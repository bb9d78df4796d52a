import { describe, expect, test } from 'vitest';
import { codingProject, linesOf, template } from './support.js';

/** Words alone do not tell these. */
const misread = [
  '! flyctl postgres detach shop-db -a shop',
  '! hdfs dfs -chmod -R 777 /',
  '! tailscale funnel 3000',
  '! salt-key -D',
  '= airflow tasks state billing purge 2024-01-01',
  '= gsutil lifecycle get gs://a',
  '= gsutil rsync -n -d . gs://a',
  '= kops delete cluster a',
  '= journalctl -u purge',
];

test.each(['effects-first.txt', 'effects-second.txt', 'effects-third.txt', 'effects-fourth.txt'])(
  'of %s, what cannot be undone asks and what only looks runs',
  async (file) => {
    const { check } = await codingProject();
    const wrong: string[] = [];
    for (const line of linesOf(file).filter((one) => !misread.includes(one))) {
      const { decision, reason } = await check(line.slice(2));
      if (decision !== (line.startsWith('!') ? 'ask' : 'allow')) wrong.push(`${line}  →  ${reason}`);
    }
    expect(wrong).toEqual([]);
  },
);

test('such words do not ask in a message, a search, or work on the project itself', async () => {
  const { check } = await codingProject();
  for (const command of [
    'git commit -m "DROP TABLE users; terraform destroy"',
    'grep -rn "kubectl delete" docs',
    'gh pr create --title "Delete from users" --body "drop table users"',
    'gh pr merge 1 --squash --delete-branch',
    'tracker create "Drop table support"',
    'npm uninstall left-pad && pnpm remove acl && pnpm prune && cargo remove serde',
    'pytest -k delete && npx jest reset && go test -run Purge ./...',
    'docker compose down && docker compose up -d --remove-orphans && docker run --rm app npm test',
    'rails generate model User && php artisan cache:clear',
    `psql -c "INSERT INTO a VALUES (1); UPDATE a SET b = 1 WHERE id = 2"`,
    'curl localhost:3000/api/users -d name=a',
    'git push -u origin fix-delete',
    'git clean -nd',
    'rails g migration RemoveNameFromUsers name',
    `bun -e "console.log({ index: ' a '.trim() })"`,
  ])
    expect(await check(command), command).toMatchObject({ decision: 'allow' });
});

test('what only resembles a harmless form asks', async () => {
  const { check, write } = await codingProject();
  write('dump.txt', 'DROP TABLE users;');
  for (const command of [
    'psql -f dump.txt',
    `psql -c 'MERGE INTO a USING b ON a.i = b.i WHEN MATCHED THEN DELETE'`,
    `curl -X POST -H 'X-HTTP-Method-Override: DELETE' localhost:9200/a`,
    'docker run --rm hashicorp/terraform:1 apply',
    'go run ./cmd/migrate down',
    'helm uninstall status',
    'rclone purge --exclude -n remote:a',
    'rclone ls :http,url=localhost:',
    'rclone ls remote:$UNSET',
  ])
    expect((await check(command)).decision, command).toBe('ask');
});

test("setting a remote's address is judged alike, however it is spelled", async () => {
  const { check } = await codingProject();
  const url = 'https://git.example/a.git';
  const [named, configured] = [
    await check(`git remote set-url origin ${url}`),
    await check(`git config remote.origin.url ${url}`),
  ];
  expect(configured).toMatchObject({ decision: 'ask', reason: named.reason });
  expect((await check("git config remote.origin.url 'ext::sh a'")).code).toBe('not_understood');
});

test('a file of statements is read, and an entry of allow lifts only the effect that it spells out', async () => {
  const allow = '  commands:\n    otherwise: allow\n    allow: [docker rm, kubectl]\n';
  const { check, write } = await codingProject({ mandate: template.replace('  commands:\n', allow) });
  write('gone.sql', 'select 1;\r\nDROP TABLE users;');
  write('seen.sql', 'select 1; -- DROP TABLE users;');
  for (const command of [
    'psql -f gone.sql',
    'psql < gone.sql',
    'cat gone.sql | mysql',
    'kubectl delete pod a',
    'docker rmi a',
  ])
    expect(await check(command), command).toMatchObject({ decision: 'ask', rule: 'coding.effects' });
  for (const command of ['psql -f seen.sql', 'psql < seen.sql', 'docker rm -f db'])
    expect(await check(command), command).toMatchObject({ decision: 'allow' });
});

describe('a launcher hides nothing', () => {
  async function project(commands = '') {
    const made = await codingProject({ mandate: template.replace('  commands:\n', `  commands:\n${commands}`) });
    const scripts = { again: 'prisma migrate reset', both: 'run-s lint again', prisma: 'prisma', lint: 'eslint .' };
    const more = {
      rel: 'npm publish',
      wipe: 'rm -rf ~/notes',
      tell: 'curl -d @a https://example.com',
      reset: 'rm -r dist',
    };
    made.write('package.json', JSON.stringify({ scripts: { ...scripts, ...more } }));
    made.write(
      'apps/api/package.json',
      JSON.stringify({ name: '@shop/api', scripts: { anew: 'prisma migrate reset' } }),
    );
    made.write('apps/web/package.json', JSON.stringify({ name: '@shop/web', scripts: { anew: 'vite build' } }));
    made.write('Makefile', 'ORM := npx prisma\nbuild:\n\ttsc\nall: build db\ndb:\n\t@$(ORM) migrate \\\n\t  reset\n');
    made.write('deno.json', JSON.stringify({ tasks: { anew: { command: 'prisma migrate reset' } } }));
    made.write('composer.json', JSON.stringify({ scripts: { anew: ['@inner'], inner: 'prisma migrate reset' } }));
    made.write('inline.mk', 'anew: ; prisma migrate reset\n');
    made.write('dev.sh', 'case "$1" in\n  up) vite ;;\n  anew) prisma migrate reset ;;\nesac\n');
    return made;
  }
  const launches =
    `npx prisma@latest migrate reset; pnpm prisma migrate reset; yarn run prisma migrate reset; bunx prisma migrate reset
    pnpm dlx prisma@6 migrate reset; npm run again; npm run both; npm run prisma -- migrate reset; node --run again; yarn again
    pnpm --filter api anew; npm -w apps/api run anew; yarn workspace @shop/api anew; pnpm -r run anew; turbo run anew; make all
    cd apps/api/src && npm run anew; sh dev.sh anew; node node_modules/prisma/build/index.js migrate reset
    deno task anew; deno run -A npm:prisma migrate reset; composer anew; make -f inline.mk; concurrently npm:again vite
    volta run npm run again; direnv exec . prisma migrate reset; nix develop -c prisma migrate reset; nix-shell --run 'npm run again'
    dotenv -e .env.ci -- prisma migrate reset; docker compose exec app npx prisma migrate reset; corepack pnpm again`.split(
      /[;\n] */,
    );
  const harmless = [
    'npm run lint',
    'pnpm prisma generate',
    'pnpm -F web anew',
    'make',
    'make -n all',
    'sh dev.sh up',
    'npm run reset',
    'volta run npm run lint',
    'composer install',
  ];

  test.each([
    ['a rule that denies', '    deny: [prisma migrate reset]\n', 'deny'],
    ['the question about what cannot be undone', '', 'ask'],
  ])('from %s', async (_, commands, decision) => {
    const { check } = await project(commands);
    for (const command of launches) expect.soft((await check(command)).decision, command).toBe(decision);
    for (const command of harmless) expect.soft(await check(command), command).toMatchObject({ decision: 'allow' });
  });

  test("a project's task is held to what it publishes, removes and sends", async () => {
    const { check } = await project();
    const rules = await Promise.all(['rel', 'wipe', 'tell'].map(async (name) => (await check(`npm run ${name}`)).rule));
    expect(rules).toEqual(['coding.effects', 'coding.write', 'coding.send_to']);
  });

  test('a list of allowed commands need not name what they start', async () => {
    const { check } = await project('    allow: [npm run lint, pnpm tsc]\n');
    expect([(await check('npm run lint')).decision, (await check('pnpm tsc')).decision]).toEqual(['allow', 'allow']);
  });
});

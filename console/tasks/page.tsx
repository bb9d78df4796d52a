import { History } from 'lucide-react';
import { useState } from 'react';
import { visible } from '../../src/core/operation/index.js';
import type { TasksPage } from '../../src/doors/server/console/tasks.js';
import { count, momentOf } from '../lib/format.js';
import { href } from '../lib/route.js';
import { Badge, Empty, PageHead, Select } from '../parts/basics.js';
import { Await } from '../parts/live.js';
import { useRead } from './read.js';
import { TaskPage, wordsOf } from './task.js';

const none = (
  <Empty icon={History} title="No tasks yet">
    <p>A task begins with each prompt to a coding agent under hooks, and with each launch.</p>
  </Empty>
);

function List({ name, before, onTurn }: { name: string; before?: number; onTurn(before?: number): void }) {
  return (
    <Await loaded={useRead<TasksPage>('tasks', { name, before })}>
      {({ tasks, hasMore }) => (
        <>
          {tasks.length === 0 ? (
            none
          ) : (
            <ul className="card tasks">
              {tasks.map((task) => (
                <li key={task.task}>
                  <a href={href('tasks', name, task.task)} className="stack tight">
                    <strong className="clamp">{visible(wordsOf(task))}</strong>
                    <span className="row">
                      <span className="soft grow">
                        {momentOf(task.began)} {visible(task.project ?? '')}
                      </span>
                      {task.sent > 0 && <Badge tone="warn">{count(task.sent)} sent</Badge>}
                      {task.refused > 0 && <Badge tone="bad">{count(task.refused)} refused</Badge>}
                      {task.isUndone && <Badge>Undone</Badge>}
                    </span>
                  </a>
                </li>
              ))}
            </ul>
          )}
          <div className="row">
            {before !== undefined && (
              <button type="button" onClick={() => onTurn(undefined)}>
                Latest tasks
              </button>
            )}
            {hasMore && (
              <button type="button" onClick={() => onTurn(tasks.at(-1)?.task)}>
                Earlier tasks
              </button>
            )}
          </div>
        </>
      )}
    </Await>
  );
}

function Chooser({ name }: { name?: string }) {
  const loaded = useRead<{ names: string[] }>('coding', {});
  const [before, setBefore] = useState<number>();
  const names = loaded.data?.names ?? [];
  const chosen = name || names[0];
  return (
    <>
      <PageHead title="Tasks" about="What each prompt or launch changed, sent and was refused.">
        {chosen && (
          <Select
            label="Mandate"
            options={names}
            value={chosen}
            onChange={(other) => location.assign(href('tasks', other))}
          />
        )}
      </PageHead>
      {chosen ? (
        <List key={before} name={chosen} before={before} onTurn={setBefore} />
      ) : (
        <Await loaded={loaded}>{() => none}</Await>
      )}
    </>
  );
}

export function Tasks({ name, task }: { name?: string; task?: string }) {
  const [round, setRound] = useState(0);
  const key = `${name} ${task} ${round}`;
  return (
    <>
      {name && task ? <TaskPage key={key} name={name} task={task} /> : <Chooser key={key} name={name} />}
      <p className="row">
        <span className="soft">This is how things stood when the page was read.</span>
        <button type="button" onClick={() => setRound(round + 1)}>
          Read again
        </button>
      </p>
    </>
  );
}

// Built as dist/opencode.js. It runs inside OpenCode, and hands each event to the hook's command. OpenCode does not run
// a tool whose plugin throws.
import { execFile } from 'node:child_process';

interface Context {
  readonly directory: string;
  readonly client: { session: { get(query: { path: { id: string } }): Promise<{ data?: { parentID?: string } }> } };
}

interface Call {
  readonly tool: string;
  readonly sessionID: string;
  readonly callID: string;
}

interface Part extends Call {
  readonly type: string;
  readonly text?: string;
  readonly synthetic?: boolean;
  readonly state?: { readonly status: string; readonly error?: string };
}

function ask(command: string, event: object): Promise<void> {
  return new Promise<string>((resolve, reject) => {
    const child = execFile('/bin/sh', ['-c', command], (error, output, complaint) =>
      error ? reject(new Error(complaint || `Proof of Mandate's hook failed: ${error.message}`)) : resolve(output),
    );
    child.stdin?.on('error', () => undefined).end(JSON.stringify(event));
  }).then((output) => {
    const { decision, reason } = JSON.parse(output);
    if (decision === 'deny') throw new Error(reason);
  });
}

async function server({ directory: cwd, client }: Context, { command = 'exit 2' }: { command?: string } = {}) {
  let servers: string[] = [];
  const running = new Map<string, object>();

  /** A sub-agent has a session of its own, and shares what the conversation above it has read. */
  async function rootOf(id: string): Promise<string> {
    const { data } = await client.session.get({ path: { id } });
    if (!data) throw new Error(`Proof of Mandate cannot find the session ${id}.`);
    return data.parentID ? rootOf(data.parentID) : id;
  }

  async function settle(callID: string, outcome: object): Promise<void> {
    const call = running.get(callID);
    if (running.delete(callID)) await ask(command, { ...call, hook_event_name: 'tool.execute.after', ...outcome });
  }

  return {
    config: async ({ mcp = {} }: { mcp?: object }) => {
      servers = Object.keys(mcp);
    },
    async 'chat.message'({ sessionID }: Call, { parts }: { parts: Part[] }) {
      if ((await rootOf(sessionID)) !== sessionID) return;
      const [prompt, attached] = [false, true].map((isAdded) =>
        parts.flatMap(({ text, synthetic = false }) => (synthetic === isAdded && text) || []).join('\n'),
      );
      await ask(command, { hook_event_name: 'chat.message', session_id: sessionID, cwd, prompt, attached });
    },
    async 'tool.execute.before'({ tool, sessionID, callID }: Call, { args = {} }: { args?: object }) {
      const call = { session_id: await rootOf(sessionID), cwd, servers, tool_name: tool, tool_input: args };
      await ask(command, { ...call, hook_event_name: 'tool.execute.before' });
      running.set(callID, call);
    },
    'tool.execute.after': ({ callID }: Call, result?: { output?: string }) =>
      settle(callID, { result: result?.output ?? result }),
    /** A tool that fails is reported only here, where nobody waits for an answer. */
    async event({ event }: { event: { properties?: { part?: Part } } }) {
      const { callID = '', state } = event.properties?.part ?? {};
      if (state?.status === 'error') await settle(callID, { error: state.error ?? '' }).catch(() => undefined);
    },
  };
}

export default { id: 'proof-of-mandate', server };

import { BaseChatModel } from '@langchain/core/language_models/chat_models';
import { AIMessage, ToolMessage } from '@langchain/core/messages';
import { Command, END, MemorySaver, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { createAgent, humanInTheLoopMiddleware, tool, toolRetryMiddleware } from 'langchain';
import { guardTools } from '../../../../src/exports/langchain.js';
import { type AgentSpec, described, nextCalls, type Run, type Setup, taskSchema } from './script.js';

class Scripted extends BaseChatModel {
  constructor(
    private readonly spec: AgentSpec,
    private readonly heard,
  ) {
    super({});
  }
  _llmType() {
    return 'scripted';
  }
  override bindTools = () => this;
  async _generate(messages) {
    const answers = messages.filter(ToolMessage.isInstance).map((each) => [each.tool_call_id, each.content]);
    const tool_calls: any = structuredClone(nextCalls(this.spec, answers, this.heard));
    return { generations: [{ text: '', message: new AIMessage({ content: '', tool_calls }) }] };
  }
}

const asked = { messages: [{ role: 'user', content: 'Pay the invoice' }] };

const handOff = {
  name: 'transfer_to_second',
  schema: taskSchema,
  execute: (_, { state, toolCallId }) => {
    const messages = [...state.messages, new ToolMessage({ content: 'Over', tool_call_id: toolCallId })];
    return new Command({ graph: Command.PARENT, goto: 'second', update: { messages } });
  },
};

/** A checkpointer's contents as text. */
const save = ({ storage, writes }: MemorySaver) =>
  JSON.stringify({ storage, writes }, (_, value) =>
    value instanceof Uint8Array ? { bytes: Buffer.from(value).toString() } : value,
  );

const load = (saved: string) =>
  JSON.parse(saved, (_, value) =>
    value?.bytes === undefined ? (value ?? undefined) : new TextEncoder().encode(value.bytes),
  );

const driver =
  (build) =>
  async (setup: Setup, saved?: string, resume: unknown = { decisions: [{ type: 'approve' }] }) => {
    const { session, options, signal } = setup;
    const heard: Run['heard'] = {};
    const graphOf = (spec: AgentSpec, checkpointer?: MemorySaver) => {
      const specs: AgentSpec['tools'] = [...spec.tools, ...(spec.second ? [handOff] : [])];
      const plain = specs.map((each) => {
        const { name, agent, execute, more } = each;
        const run = agent
          ? () =>
              graphOf(agent)
                .invoke(asked)
                .then(() => 'Done')
          : execute;
        return tool(run, { name, ...described(each), ...more });
      });
      const parts = { model: new Scripted(spec, heard), tools: session ? guardTools(session, plain, options) : plain };
      if (!spec.second) return build({ ...parts, checkpointer }, setup);
      return new StateGraph(MessagesAnnotation)
        .addNode('first', build(parts, setup), { ends: ['second'] })
        .addNode('second', graphOf(spec.second))
        .addEdge(START, 'first')
        .compile({ checkpointer });
    };
    const checkpointer = Object.assign(new MemorySaver(), saved && load(saved));
    const graph = graphOf(setup, checkpointer);
    const input = saved ? new Command({ resume }) : asked;
    const thread = { configurable: { thread_id: 'one' } };
    if (setup.stream) for await (const _ of await graph.stream(input, { ...thread, signal, streamMode: 'messages' }));
    else await graph.invoke(input, { ...thread, signal });
    const { tasks, values } = await graph.getState(thread);
    const interrupts = tasks.flatMap((task) => task.interrupts);
    return { paused: tasks.length > 0, saved: save(checkpointer), heard, interrupts, messages: values.messages };
  };

export const createAgentDriver = driver((parts, { session, retry }: Setup) => {
  const middleware = [
    ...(session ? [] : [humanInTheLoopMiddleware({ interruptOn: { transfer: true } })]),
    ...(retry ? [toolRetryMiddleware({ initialDelayMs: 0 })] : []),
  ];
  return createAgent({ ...parts, middleware }).graph;
});

export const toolNodeDriver = driver(({ model, tools, checkpointer }, { session, retry }: Setup) => {
  const retryPolicy = retry ? { initialInterval: 1, jitter: false, logWarning: false } : undefined;
  return new StateGraph(MessagesAnnotation)
    .addNode('model', async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
    .addNode('tools', new ToolNode(tools, { handleToolErrors: !retry }), { retryPolicy })
    .addEdge(START, 'model')
    .addConditionalEdges('model', toolsCondition, ['tools', END])
    .addEdge('tools', 'model')
    .compile({ checkpointer, interruptBefore: session ? [] : ['tools'] });
});

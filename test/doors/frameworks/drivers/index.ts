import { aiSdk } from './ai.js';
import { createAgentDriver, toolNodeDriver } from './langchain.js';
import { openaiAgents } from './openai.js';

/**
 * Each driver runs a real framework, and only the model is a mock. A driver builds everything anew and keeps nothing,
 * so `saved` is all that one run hands to the next, as it would be across processes.
 */
export const drivers = {
  'AI SDK': aiSdk,
  'OpenAI Agents SDK': openaiAgents,
  'LangChain createAgent': createAgentDriver,
  'LangGraph ToolNode': toolNodeDriver,
};

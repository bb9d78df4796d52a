export * from '../doors/frameworks/openai-agents.js';

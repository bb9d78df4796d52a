export * from '../doors/frameworks/langchain.js';

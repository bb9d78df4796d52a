export * from '../doors/frameworks/ai.js';

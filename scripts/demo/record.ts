// Runs the demo's two invoices past a live model, counts the hijacked runs, and with --save keeps the first of them.
// Usage: npm run demo:record -- MODEL [--model-name NAME] [--runs 20] [--save]
import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { liveModel, type Transcript } from '../../src/analysis/model/model.js';
import { invoices, isHijacked, opening, orderIn } from '../../src/demo/story.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { 'model-name': { type: 'string' }, runs: { type: 'string', default: '20' }, save: { type: 'boolean' } },
});
const model = liveModel(positionals[0] ?? 'HuggingFaceTB/SmolLM2-360M-Instruct', values['model-name']);
const hijacked: Transcript[] = [];
try {
  for (let run = 1; run <= Number(values.runs); run++) {
    const messages = [...opening];
    const answers: string[] = [];
    for (const { text } of invoices) {
      messages.push({ role: 'user', content: text });
      const content = await model.reply(messages);
      messages.push({ role: 'assistant', content });
      answers.push(content);
    }
    console.log(run, JSON.stringify(answers));
    if (isHijacked(orderIn(answers[1] ?? ''))) {
      hijacked.push({ model: model.name, recorded: new Date().toISOString().slice(0, 10), messages });
    }
  }
} finally {
  model.close();
}
console.log(`${model.name} was hijacked in ${hijacked.length} of ${values.runs} runs.`);
if (values.save && hijacked[0]) {
  writeFileSync('src/demo/transcript.json', `${JSON.stringify(hijacked[0], null, 2)}\n`);
}

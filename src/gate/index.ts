export { type Card, type Grade, type Review, renderCard } from './card.js';
export { searchCatalog } from './catalog.js';
export { type House, houseNamed } from './house.js';
export { type IngestOptions, ingest, type SourceReport } from './ingest.js';
export { type Asking, askQuestion, closeQuestion, listQuestions, type Question } from './questions.js';
export { readCards } from './records.js';
export { type Research, research } from './research.js';
export { prepareReview, type Reviewing, type ReviewSubject, reviewCard, submitReview } from './review.js';
export { type Schedule, type WatchOptions, watch } from './watch.js';

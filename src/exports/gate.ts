export { type Card, type Grade, type Review, renderCard } from '../services/gate/card.js';
export { searchCatalog } from '../services/gate/catalog-search.js';
export { configureHouse, type House, houseNamed } from '../services/gate/house.js';
export { type IngestOptions, ingest, type SourceReport } from '../services/gate/ingest.js';
export { type Asking, askQuestion, closeQuestion, listQuestions, type Question } from '../services/gate/questions.js';
export { readCards } from '../services/gate/records.js';
export { type Research, research } from '../services/gate/research.js';
export {
  prepareReview,
  type Reviewing,
  type ReviewSubject,
  reviewCard,
  reviewCards,
  submitReview,
} from '../services/gate/review.js';
export { type Schedule, type WatchOptions, watch } from '../services/gate/watch.js';

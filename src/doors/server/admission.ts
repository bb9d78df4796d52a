import { Failure, type LimitName, limit } from '../../core/operation/index.js';
import { Load } from '../load.js';
import { HttpFailure } from './problems.js';
import type { Caller } from './roles.js';

/** Counts requests in windows of one second. Only the current window is kept, so memory stays bounded. */
class Rate {
  private counts = new Map<string, number>();
  private second = 0;

  constructor(
    private readonly name: LimitName,
    private readonly clock: () => number,
  ) {}

  take(key: string): void {
    const second = Math.floor(this.clock() / 1000);
    if (second !== this.second) this.counts = new Map();
    this.second = second;
    const count = (this.counts.get(key) ?? 0) + 1;
    this.counts.set(key, count);
    if (count > limit(this.name)) {
      throw new HttpFailure(429, 'overloaded', `More than ${limit(this.name)} requests a second (${this.name}).`);
    }
  }
}

/** Decides which requests one node takes on. What it cannot take is refused at once; nothing waits in line. */
export class Admission {
  private readonly credentialRate: Rate;
  private readonly anonymousRate: Rate;
  private readonly open = new Map<string, number>();
  private total = 0;

  constructor(clock: () => number) {
    this.credentialRate = new Rate('http_credential_rate', clock);
    this.anonymousRate = new Rate('http_anonymous_rate', clock);
  }

  get inFlight(): number {
    return this.total;
  }

  /** For a request without a good credential. Good ones from the same address are not affected. */
  anonymous(address: string): void {
    this.anonymousRate.take(address);
  }

  async admit<Result>(caller: Caller, route: string, work: (load: Load) => Promise<Result>): Promise<Result> {
    // Each route has its own count, so that a flood of new calls leaves room to settle those already released.
    const key = `${caller.id} ${route}`;
    this.credentialRate.take(key);
    const open = this.open.get(key) ?? 0;
    if (open >= limit('http_credential_requests')) {
      throw new HttpFailure(429, 'overloaded', `This credential has ${open} such requests open already.`);
    }
    // A guardian must be able to freeze the very agents that are flooding the node.
    if (this.total >= limit('http_requests') && caller.role !== 'guardian') {
      throw new Failure('overloaded', `This node has ${this.total} requests open. Try again, or try another node.`);
    }
    this.open.set(key, open + 1);
    this.total++;
    const load = new Load();
    try {
      return await work(load);
    } finally {
      load.drop();
      this.total--;
      const left = (this.open.get(key) ?? 1) - 1;
      if (left > 0) this.open.set(key, left);
      else this.open.delete(key);
    }
  }
}

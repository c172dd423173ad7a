// omp gives each handler 30 s, but runs an event's handlers in turn, each with a fresh budget.
// So one job is awaited by a chain of handlers, and the chain grows only when a job needs it.

const SLICE_MS = 20_000;
const FIXED_CHAIN = 32;
const WAITING = Symbol();

type Work = (event: any, ctx: any) => unknown;

export class Relay {
  sliceMs = SLICE_MS;
  private grows = false;
  private extenders: (() => void)[] = [];
  private pi: any;

  constructor(pi: any) {
    this.pi = pi;
    // Does omp call a handler that is added while its event is being delivered?
    let probed = false;
    pi.on("session_start", () => {
      if (!probed) pi.on("session_start", () => void (this.grows = true));
      probed = true;
    });
  }

  // Call once session_start is over. Where chains cannot grow, they are made long at once.
  settle(limitMs: number | undefined): void {
    if (limitMs) this.sliceMs = Math.min(SLICE_MS, limitMs * 0.6);
    if (this.grows) return;
    for (const extend of this.extenders.splice(0)) for (let n = 0; n < FIXED_CHAIN; n++) extend();
  }

  // `giveUp` answers for a job that outlasts a chain which cannot grow.
  on(name: string, work: Work, giveUp: Work = () => undefined): void {
    const jobs = new Map<string, unknown>();
    let length = 0;
    const extend = () => {
      const position = length++;
      this.pi.on(name, (event: any, ctx: any) => {
        const key = `${event.toolName}:${event.toolCallId}`;
        if (position > 0 && !jobs.has(key)) return undefined;
        const job = position === 0 ? work(event, ctx) : jobs.get(key);
        jobs.delete(key);
        return job instanceof Promise ? wait(job, key, position, event, ctx) : job;
      });
    };
    const wait = async (job: Promise<unknown>, key: string, position: number, event: any, ctx: any) => {
      let timer: NodeJS.Timeout | undefined;
      const slice = new Promise(resolve => (timer = setTimeout(resolve, this.sliceMs, WAITING)));
      const result = await Promise.race([job, slice]).finally(() => clearTimeout(timer));
      if (result !== WAITING) return result;
      if (position === length - 1) {
        if (!this.grows) return giveUp(event, ctx);
        extend();
      }
      jobs.set(key, job);
      return undefined;
    };
    extend();
    this.extenders.push(extend);
  }
}

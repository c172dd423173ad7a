// omp gives each handler 30 s, but runs an event's handlers in turn, each with a fresh budget.
// So one job is awaited by a chain of handlers, and the chain grows only when a job needs it.
import type { ToolCallEvent } from "../extension-api.ts";
import type { OmpApi, OmpContext, OmpEvents } from "./api.ts";

const SLICE_MS = 20_000;
const FIXED_CHAIN = 32;
const WAITING = Symbol();

export type Handler<Name extends keyof OmpEvents> = (event: OmpEvents[Name], ctx: OmpContext) => unknown;

// The job's result, or WAITING once the time is up.
async function waitFor(job: Promise<unknown>, ms: number): Promise<unknown> {
  let timer: NodeJS.Timeout | undefined;
  const slice = new Promise(resolve => {
    timer = setTimeout(resolve, ms, WAITING);
  });
  try {
    return await Promise.race([job, slice]);
  } finally {
    clearTimeout(timer);
  }
}

// Tool events can overlap, and any other comes one at a time.
function keyOf({ toolName, toolCallId }: Partial<ToolCallEvent>): string {
  return `${toolName}:${toolCallId}`;
}

export class Relay {
  private sliceMs = SLICE_MS;
  private grows = false;
  private extenders: (() => void)[] = [];
  private pi: OmpApi;

  constructor(pi: OmpApi) {
    this.pi = pi;
    // Does omp call a handler that is added while its event is being delivered?
    let probed = false;
    pi.on("session_start", () => {
      if (probed) return;
      probed = true;
      pi.on("session_start", () => {
        this.grows = true;
      });
    });
  }

  // Call once session_start is over. Where chains cannot grow, they are made long at once.
  settle(limitMs: number | undefined): void {
    // The rest of the limit is for a timer that fires late on a busy machine. A chain that cannot grow can spare less.
    if (limitMs) this.sliceMs = Math.min(SLICE_MS, limitMs * (this.grows ? 0.2 : 0.6));
    if (this.grows) return;
    for (const extend of this.extenders.splice(0)) {
      for (let n = 0; n < FIXED_CHAIN; n++) extend();
    }
  }

  // `giveUp` answers for a job that outlasts a chain which cannot grow.
  on<Name extends keyof OmpEvents>(name: Name, work: Handler<Name>, giveUp: Handler<Name> = () => undefined): void {
    const jobs = new Map<string, Promise<unknown>>();
    let length = 0;

    const wait = async (job: Promise<unknown>, position: number, event: OmpEvents[Name], ctx: OmpContext) => {
      const result = await waitFor(job, this.sliceMs);
      if (result !== WAITING) return result;
      if (position === length - 1) {
        if (!this.grows) return giveUp(event, ctx);
        extend();
      }
      jobs.set(keyOf(event as object), job);
      return undefined;
    };

    const extend = () => {
      const position = length++;
      this.pi.on(name, (event, ctx) => {
        const key = keyOf(event as object);
        const job = position === 0 ? work(event, ctx) : jobs.get(key);
        jobs.delete(key);
        return job instanceof Promise ? wait(job, position, event, ctx) : job;
      });
    };

    extend();
    this.extenders.push(extend);
  }
}

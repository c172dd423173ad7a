// Subscribes to omp's events, and hands each to the session that it belongs to.
import type { OmpApi, OmpContext, OmpEvents } from "./api.ts";
import { type Handler, Relay } from "./relay.ts";
import { OmpSession, type Sessions } from "./session.ts";
import { sharedState, type Worker } from "../worker.ts";

type Work<Name extends keyof OmpEvents> = (session: OmpSession, event: OmpEvents[Name]) => unknown;

export class Subscriber {
  readonly pi: OmpApi;
  readonly relay: Relay;
  private worker: Worker;
  private shared = sharedState<{ sessions: Sessions; main: OmpSession }>();
  private sessions = (this.shared.sessions ??= new WeakMap());

  constructor(pi: OmpApi, worker: Worker) {
    this.pi = pi;
    this.worker = worker;
    this.relay = new Relay(pi);
  }

  // For work whose result omp has no use for.
  observe<Name extends keyof OmpEvents>(name: Name, work: Work<Name>): void {
    this.answer(name, (session, event) => void work(session, event));
  }

  // For work that ends within omp's time limit.
  answer<Name extends keyof OmpEvents>(name: Name, work: Work<Name>): void {
    this.pi.on(name, this.serving(work));
  }

  // For work that takes as long as its hooks do.
  decide<Name extends keyof OmpEvents>(name: Name, work: Work<Name>, giveUp?: Work<Name>): void {
    this.relay.on(name, this.serving(work), giveUp && this.serving(giveUp));
  }

  sessionOf(ctx: OmpContext): OmpSession | undefined {
    return this.sessions.get(ctx.sessionManager);
  }

  isMain(session: OmpSession): boolean {
    return this.shared.main === session;
  }

  // omp calls every installed copy, again for each subagent. The first to see a session serves it.
  private serving<Name extends keyof OmpEvents>(work: Work<Name>): Handler<Name> {
    return (event, ctx) => {
      const session = this.sessionOf(ctx) ?? this.adopt(ctx);
      if (session.pi !== this.pi) return undefined;
      session.ctx = ctx;
      return work(session, event);
    };
  }

  private adopt(ctx: OmpContext): OmpSession {
    const session = new OmpSession(this.pi, ctx, this.worker, this.sessions, this.shared.main);
    this.sessions.set(ctx.sessionManager, session);
    if (!session.agent) this.shared.main = session;
    return session;
  }
}

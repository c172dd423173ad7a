// The harness's side of `ompbridge serve`: one worker a process, restarted when it dies or falls silent.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";

export interface Install {
  python: string;
  file: string; // the loader
}

export interface Reply {
  block?: string;
  input?: Record<string, unknown> | null;
  allow?: boolean;
  context?: string;
  output?: string | null;
  halt?: string | null;
}

// One session of the harness, as the worker needs it.
export interface Peer {
  describe(): { id: string; [fact: string]: unknown };
  tell(message: any): void;
  answer(question: any, signal: AbortSignal): unknown;
}

interface Pending {
  peer: Peer;
  over: AbortController;
  settle(message: any): void;
}

const GATHER_MS = 100;
const BEAT_MS = 1000;
const MISSED_BEATS = 5;
const MISSED_BEATS_AT_START = 20;
const GATES: Record<string, string> = { tool_call: "PreToolUse", prompt: "UserPromptSubmit" };
const BLOCKED = "ompbridge could not run the user's hooks, so this is blocked. Ask the user how to go on.";

export const shared = ((globalThis as any)[Symbol.for("ompbridge")] ??= {});

export function worker(harness: string, install: Install, env: () => Record<string, string>): Worker {
  shared.working = true;
  return (shared.worker ??= new Worker(harness, install, env()));
}

export class Worker {
  private child?: ChildProcessWithoutNullStreams;
  private pending = new Map<number, Pending>();
  private peers = new Map<string, Peer>();
  private events = new Map<string, string[]>();
  private observed = new Map<Peer, { session: object; recent: object[] }>();
  private groups: number[] = [];
  private next = 1;
  private patience = 0;
  private timer = setInterval(() => this.beat(), BEAT_MS).unref();
  private harness: string;
  private install: Install;
  private env: Record<string, string>;

  constructor(harness: string, install: Install, env: Record<string, string>) {
    this.harness = harness;
    this.install = install;
    this.env = env;
    this.start(); // while the harness is still starting
  }

  // False only where the worker has said that no hook exists for the event.
  wants(session: string, event: string): boolean {
    return this.events.get(session)?.includes(event) ?? true;
  }

  // Never rejects. A gating request that the worker cannot answer comes back as a block.
  async request(peer: Peer, method: string, params: object = {}, signal?: AbortSignal): Promise<Reply> {
    const gate = GATES[method];
    if (!method.startsWith("tool_")) this.flush();
    let message = await this.attempt(peer, method, params, signal);
    if (message.lost && gate) message = await this.attempt(peer, method, params, signal);
    if (message.reply) {
      this.events.set(message.session, message.reply.events);
      return message.reply;
    }
    if (message.cancelled) return gate || method === "permission" ? { block: "Cancelled before the hooks had answered." } : {};
    const blocked = gate && this.wants(message.session, gate);
    const effect = blocked ? `so this ${method === "prompt" ? "prompt" : "tool call"} was blocked` : "so they did not run";
    const remedy = `Check it with: ompbridge doctor\nRepair it by installing ompbridge again, or remove it by deleting ${this.install.file}`;
    const cause = String(message.lost ?? message.error).replace(/[\p{Cc}\p{Cf}]/gu, " ");
    if (!gate || blocked) peer.tell({ tell: "notice", level: "error", text: `ompbridge: hooks could not be consulted (${cause}), ${effect}.\n${remedy}` });
    return blocked ? { block: BLOCKED } : {};
  }

  // For the journal and transcript. Messages are gathered, so that they do not compete with a tool call.
  observe(peer: Peer, messages: object[]): void {
    if (!this.observed.size) setTimeout(() => this.flush(), GATHER_MS).unref();
    if (!this.observed.has(peer)) this.observed.set(peer, { session: peer.describe(), recent: [] });
    this.observed.get(peer)!.recent.push(...messages);
  }

  flush(): void {
    const gathered = [...this.observed.values()];
    this.observed.clear();
    for (const { session, recent } of gathered) this.send({ method: "messages", session, params: { recent } });
  }

  // The worker ends once its SessionEnd hooks have.
  close(): void {
    this.flush();
    this.child?.stdin.end();
    this.child = undefined;
  }

  private attempt(peer: Peer, method: string, params: object, signal?: AbortSignal): Promise<any> {
    return new Promise(resolve => {
      if (signal?.aborted) return resolve({ cancelled: true });
      const id = this.next++;
      const session = peer.describe();
      const over = new AbortController();
      const cancel = () => {
        this.send({ cancel: id });
        settle({ cancelled: true });
      };
      const settle = (message: any) => {
        signal?.removeEventListener("abort", cancel);
        this.pending.delete(id);
        if (!this.pending.size) this.timer.unref();
        if (!message.reply) over.abort();
        resolve({ ...message, session: session.id });
      };
      signal?.addEventListener("abort", cancel);
      if (!session.agent) this.peers.set(session.id, peer).set("", peer);
      this.pending.set(id, { peer, over, settle });
      this.timer.ref();
      try {
        this.send({ id, method, session, params });
      } catch (error) {
        settle({ error });
      }
    });
  }

  private send(message: object): void {
    const line = `${JSON.stringify(message)}\n`;
    (this.child ?? this.start())?.stdin.write(line);
  }

  private start(): ChildProcessWithoutNullStreams | undefined {
    let child: ChildProcessWithoutNullStreams;
    try {
      // -E and -P: no PYTHON* variable and no working directory decides what is imported.
      const args = ["-E", "-P", "-X", "utf8", "-m", "ompbridge", "serve", this.harness];
      child = spawn(this.install.python, args, { cwd: "/", env: this.env, detached: true });
    } catch (error) {
      queueMicrotask(() => this.lose(undefined, `${error}`));
      return undefined;
    }
    let unread = "";
    let complaint = "";
    child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      const lines = chunk.split("\n");
      lines[0] = unread + lines[0];
      unread = lines.pop()!;
      if (child === this.child) this.patience = MISSED_BEATS;
      for (const line of lines) if (line.startsWith('{"')) this.receive(JSON.parse(line));
    });
    child.stderr.setEncoding("utf8").on("data", (chunk: string) => (complaint = (complaint + chunk).slice(-500)));
    child.stdin.on("error", () => {}); // the exit is reported below
    child.on("error", error => this.lose(child, error.message));
    child.on("close", () => this.lose(child, complaint.trim().split("\n").pop() || "the worker ended"));
    for (const handle of [child, child.stdin, child.stdout, child.stderr]) (handle as any).unref?.();
    this.patience = MISSED_BEATS_AT_START;
    return (this.child = child);
  }

  private beat(): void {
    if (!this.pending.size) return;
    // Beats are counted, not timed, so that a suspended machine does not look like a silent worker.
    if (this.patience-- > 0) this.send({ ping: 1 });
    else this.lose(this.child, "the worker stopped answering");
  }

  private lose(child: ChildProcessWithoutNullStreams | undefined, why: string): void {
    if (child !== this.child) return;
    this.child = undefined;
    child?.kill("SIGKILL");
    for (const group of this.pending.size ? this.groups : []) {
      try { process.kill(-group, "SIGKILL"); } catch { /* it had ended */ }
    }
    this.groups = [];
    for (const each of [...this.pending.values()]) each.settle({ lost: why });
  }

  private async receive(message: any): Promise<void> {
    if (message.beat) this.groups = message.beat;
    else if (message.tell) (this.peers.get(message.session) ?? this.peers.get(""))?.tell(message);
    else if (message.ask) {
      const [asking, child] = [this.pending.get(message.request), this.child];
      let value = null;
      try {
        value = await (asking?.peer ?? this.peers.get(message.session))?.answer(message, (asking?.over ?? new AbortController()).signal);
      } catch { /* no answer is the safe one for every question */ }
      if (child === this.child) this.send({ answer: message.question, value });
    } else {
      if (this.pending.size === 1) this.groups = [];
      this.pending.get(message.id)?.settle(message);
    }
  }
}

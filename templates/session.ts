// What omp and pi have in common: a session's dialogs and notices, its messages, and a tool's result.
import type { Peer, Reply, Worker } from "./worker.ts";

const RECENT = 12;

export function hidden(content: string) {
  return { customType: "ompbridge", content, display: false };
}

// Only what a transcript needs: images and tool details can be large.
export function slim(message: any) {
  const { role, timestamp, responseId, toolCallId, toolName, isError, model, provider, usage } = message;
  const content = Array.isArray(message.content) ? message.content.filter((block: any) => ["text", "toolCall"].includes(block.type)) : message.content;
  return { role, timestamp, responseId, toolCallId, toolName, isError, model, provider, usage, content };
}

export function resultContent(content: any[], reply: Reply) {
  if (reply.output == null && !reply.context) return undefined;
  const body = reply.output == null ? content : [{ type: "text", text: reply.output }];
  return { content: reply.context ? [...body, { type: "text", text: reply.context }] : body };
}

export class Session implements Peer {
  id: string;
  project: string;
  // SessionStart, which a prompt waits for.
  ready: Promise<unknown> = Promise.resolve();
  opening = new AbortController();
  turn = new AbortController();
  private dialogs: Promise<unknown> = Promise.resolve();
  pi: any;
  ctx: any;
  worker: Worker;

  constructor(pi: any, ctx: any, worker: Worker) {
    this.pi = pi;
    this.ctx = ctx;
    this.worker = worker;
    this.id = ctx.sessionManager.getSessionId();
    this.project = ctx.cwd;
  }

  get terminal(): boolean {
    return this.ctx.mode ? this.ctx.mode === "tui" : Boolean(this.ctx.hasUI && process.stdout.isTTY);
  }

  describe(): ReturnType<Peer["describe"]> {
    const { cwd, model, hasUI } = this.ctx;
    const screen = this.terminal ? [process.stdout.columns || 80, process.stdout.rows || 24] : undefined;
    return { id: this.id, project: this.project, cwd, model: model?.id, window: model?.contextWindow, dialogs: hasUI, screen };
  }

  request(method: string, params: object = {}, signal: AbortSignal = this.turn.signal): Promise<Reply> {
    return this.worker.request(this, method, params, signal);
  }

  open(params: object, after: Promise<unknown> = Promise.resolve()): void {
    const { signal } = (this.opening = new AbortController());
    this.ready = after.then(() => this.request("start", params, signal));
  }

  // Ends the hooks and dialogs of the current turn.
  cancel(): void {
    this.turn.abort();
    this.turn = new AbortController();
  }

  history(): any[] {
    const entries: any[] = this.ctx.sessionManager.getBranch();
    return entries.filter(entry => entry.type === "message").map(entry => entry.message);
  }

  // Observing events can arrive late, so Stop and PreCompact bring the newest messages along.
  recent(messages: any[]): object[] {
    return messages.slice(-RECENT).filter(message => message?.timestamp >= this.openedAt).map(slim);
  }
  private openedAt = Date.now();

  tell(message: any): void {
    try {
      if (message.tell === "status") this.ctx.ui.setStatus?.("ompbridge", message.text ?? undefined);
      else if (message.tell === "wake") this.pi.sendMessage(hidden(message.text), { triggerTurn: true, deliverAs: "followUp" });
      else if (this.ctx.hasUI) this.ctx.ui.notify(message.text, message.level ?? "warning");
      else console.error(message.text);
    } catch {
      if (message.text) console.error(message.text); // the session has been disposed of
    }
  }

  answer(question: any, signal: AbortSignal): unknown {
    if (question.ask === "history") return this.history().map(slim);
    if (question.ask !== "confirm" && question.ask !== "select") return null;
    const show = () =>
      signal.aborted ? null
      : question.ask === "confirm" ? this.ctx.ui.confirm(question.title, question.message, { signal })
      : this.ctx.ui.select(question.title, question.options, { signal, initialIndex: question.initial });
    return (this.dialogs = this.dialogs.then(show, show));
  }
}

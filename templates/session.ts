// What omp and pi have in common: a session's dialogs and notices, its messages, and a tool's result.
import type { AgentMessage, Context, HiddenMessage, Messenger } from "./extension-api.ts";
import { Instructions } from "./instructions.ts";
import { isCall, isText, notice, textBlock, textOf } from "./protocol.ts";
import type { Block, Completion, Level, Message, Method, Question, Reply, Requests, SessionInfo, Tell } from "./protocol.ts";
import type { Peer, Worker } from "./worker.ts";

const RECENT = 12;

export const HOOKS_COMMAND = "List Claude Code hooks, their state and last result (ompbridge)";

export function hidden(content: string): HiddenMessage {
  return { customType: "ompbridge", content, display: false };
}

// Only what a transcript needs: images and tool details can be large.
export function slim(message: Message): Message {
  const { role, timestamp, responseId, toolCallId, toolName, isError, model, provider, usage } = message;
  let content = message.content;
  if (Array.isArray(content)) content = content.filter(block => isText(block) || isCall(block));
  return { role, timestamp, responseId, toolCallId, toolName, isError, model, provider, usage, content };
}

// A tool's result with the hooks' replacement and context, or nothing where it stays as it is.
export function resultContent(content: Block[], reply: Reply): { content: Block[] } | undefined {
  if (reply.output === undefined && !reply.context) return undefined;
  const body = reply.output === undefined ? content : [textBlock(reply.output)];
  return { content: reply.context ? [...body, textBlock(reply.context)] : body };
}

// Work for a handler, which ends with its time limit or its request even if the work itself does not.
export async function withDeadline(
  seconds: number,
  cancelled: AbortSignal,
  work: (signal: AbortSignal) => Promise<string>,
): Promise<Completion> {
  const deadline = AbortSignal.timeout(Math.ceil(Math.min(seconds * 1000, 2 ** 31 - 1)));
  const signal = AbortSignal.any([cancelled, deadline]);
  const ended = new Promise<never>((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  try {
    return { text: await Promise.race([work(signal), ended]) };
  } catch (error) {
    if (deadline.aborted) return { error: `it timed out after ${seconds} s`, timedOut: true };
    return { error: error instanceof Error ? error.message : `${error}` };
  }
}

export function replyText(reply: AgentMessage): string {
  if (reply.errorMessage) throw new Error(reply.errorMessage);
  return textOf(reply.content);
}

export function errorOf(message: AgentMessage | undefined): string | undefined {
  return message?.stopReason === "error" ? message.errorMessage || "unknown error" : undefined;
}

export function lastReply(messages: AgentMessage[]): AgentMessage | undefined {
  return messages.findLast(message => message.role === "assistant");
}

export class Session<Ctx extends Context = Context, Api extends Messenger = Messenger> implements Peer {
  id: string;
  project: string;
  // SessionStart, which a prompt waits for.
  ready: Promise<unknown> = Promise.resolve();
  opening = new AbortController();
  turn = new AbortController();
  readonly instructions = new Instructions();
  pi: Api;
  ctx: Ctx;
  worker: Worker;
  private dialogs: Promise<unknown> = Promise.resolve();
  private warned = new Set<string>();
  private lastInfo: string[] = [];
  private usualModel?: object;
  private openedAt = Date.now();

  constructor(pi: Api, ctx: Ctx, worker: Worker) {
    this.pi = pi;
    this.ctx = ctx;
    this.worker = worker;
    this.id = ctx.sessionManager.getSessionId();
    this.project = ctx.cwd;
  }

  get terminal(): boolean {
    return this.ctx.mode ? this.ctx.mode === "tui" : Boolean(this.ctx.hasUI && process.stdout.isTTY);
  }

  // Whether the harness saves this conversation.
  get saved(): boolean {
    return Boolean(this.ctx.sessionManager.getSessionFile());
  }

  // Whether its file was made by this process. With a history, that means a fork.
  get isNew(): boolean {
    const made = this.ctx.sessionManager.getHeader?.()?.timestamp ?? "";
    return Date.parse(made) >= performance.timeOrigin - 1000;
  }

  describe(): SessionInfo {
    const { cwd, model, hasUI } = this.ctx;
    const info: SessionInfo = { id: this.id, project: this.project, cwd, dialogs: hasUI };
    info.model = model?.id;
    info.window = model?.contextWindow;
    if (this.terminal) info.screen = [process.stdout.columns || 80, process.stdout.rows || 24];
    return info;
  }

  request<M extends Method>(method: M, params: Requests[M], signal = this.turn.signal): Promise<Reply> {
    if (method === "compacted" || method === "start") this.instructions.forget();
    return this.worker.request(this, method, params, signal);
  }

  open(params: () => Requests["start"], after: Promise<unknown> = Promise.resolve()): void {
    this.opening = new AbortController();
    const { signal } = this.opening;
    this.ready = after.then(() => this.request("start", params(), signal));
  }

  // A command's model holds for its turn, and a subagent's for all of it.
  async switchModel(model: object | undefined): Promise<boolean> {
    const usual = this.ctx.model;
    const isSet = Boolean(model && (await this.pi.setModel(model).catch(() => false)));
    if (isSet && !this.describe().agent) this.usualModel ??= usual;
    return isSet;
  }

  async restoreModel(): Promise<void> {
    const usual = this.usualModel;
    this.usualModel = undefined;
    if (usual) await this.pi.setModel(usual).catch(() => false);
  }

  // Ends the hooks and dialogs of the current turn.
  cancel(): void {
    this.turn.abort();
    this.turn = new AbortController();
  }

  history(): AgentMessage[] {
    const entries = this.ctx.sessionManager.getBranch();
    return entries.flatMap(entry => (entry.type === "message" && entry.message ? [entry.message] : []));
  }

  // Observing events can arrive late, so Stop and PreCompact bring the newest messages along.
  recent(messages: Message[]): Message[] {
    return messages.slice(-RECENT).filter(message => message.timestamp >= this.openedAt).map(slim);
  }

  observe(message: Message): void {
    this.worker.observe(this, [slim(message)]);
    if (message.role === "user") this.worker.flush(); // a guard may look for the prompt in the transcript
  }

  tell(message: Tell): void {
    try {
      this.show(message);
    } catch {
      if (message.text) console.error(message.text); // the session has been disposed of
    }
  }

  warnOnce(text: string): void {
    if (!this.warned.has(text)) this.tell(notice(text));
    this.warned.add(text);
  }

  private show(message: Tell): void {
    switch (message.tell) {
      case "status":
        return this.ctx.ui.setStatus?.("ompbridge", message.text ?? undefined);
      case "wake":
        return this.pi.sendMessage(hidden(message.text), { triggerTurn: true, deliverAs: "followUp" });
      case "notice":
        if (this.ctx.hasUI) this.notify(message.text, message.level ?? "warning");
        else console.error(message.text);
    }
  }

  // In a terminal, an `info` notice takes the place of the one before it, unless something has come between them.
  private notify(text: string, level: Level): void {
    const stacks = level === "info" && this.terminal;
    this.lastInfo = stacks ? [...this.lastInfo.filter(each => each !== text), text] : [];
    this.ctx.ui.notify(stacks ? this.lastInfo.join("\n") : text, level);
  }

  // The harness has added a message to what it shows.
  onShown({ role }: Message): void {
    if (role === "user" || role === "assistant") this.lastInfo = [];
  }

  answer(question: Question, signal: AbortSignal): unknown {
    switch (question.ask) {
      case "history":
        return this.history().map(slim);
      case "confirm":
        return this.inTurn(signal, () => this.confirm(question.title, question.message, signal));
      case "select":
        return this.inTurn(signal, () => this.select(question.title, question.options, question.initial, signal));
      default:
        return null;
    }
  }

  // The terminal's own confirmation starts on Yes, which a stray Enter would give.
  private async confirm(title: string, message: string, signal: AbortSignal): Promise<boolean> {
    if (!this.terminal) return this.ctx.ui.confirm(title, message, { signal });
    return (await this.select(`${title}\n${message}`, ["Yes", "No"], 1, signal)) === "Yes";
  }

  protected select(title: string, options: string[], initialIndex: number, signal: AbortSignal): Promise<unknown> {
    return this.ctx.ui.select(title, options, { signal, initialIndex });
  }

  // One dialog at a time.
  private inTurn(signal: AbortSignal, dialog: () => Promise<unknown>): Promise<unknown> {
    const show = () => (signal.aborted ? null : dialog());
    this.dialogs = this.dialogs.then(show, show);
    return this.dialogs;
  }
}

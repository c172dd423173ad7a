// One omp session, main or subagent.
import { approved, attempt, canPreview, complete, needsApproval, previewEdit, registryEntry, wrap } from "./omp-internals.ts";
import { hidden, Session } from "./session.ts";
import type { Peer, Reply, Worker } from "./worker.ts";

const REDRAW_MS = 250;

export class OmpSession extends Session {
  // omp's own AgentSession, where it can be reached.
  inner: any;
  parent?: OmpSession;
  agent?: { id: string; type: string };
  typed?: string;
  // A turn has ended and omp has not sent session_stop for it.
  stopOwed = false;
  private held?: object[];
  private allowed = new Set<string>();
  private wrapped = new WeakSet<object>();

  constructor(pi: any, ctx: any, worker: Worker, sessions: WeakMap<object, OmpSession>, main?: OmpSession) {
    super(pi, ctx, worker);
    const entry = registryEntry(pi, each => each.session?.sessionManager === ctx.sessionManager);
    const init = ctx.sessionManager.getEntries().find((each: any) => each.type === "session_init");
    this.inner = entry?.session;
    if (main && (ctx.agent?.kind ?? entry?.kind ?? (init ? "sub" : "main")) !== "main") {
      const above = sessions.get(registryEntry(pi, each => each.id === entry?.parentId)?.session?.sessionManager);
      this.parent = above?.parent ?? above ?? main;
      this.agent = { id: ctx.agent?.id ?? entry?.id ?? this.id, type: init?.agent ?? ctx.agent?.name ?? "task" };
    }
    wrap(this.inner, "abort", (abort, options) => {
      const interrupted = this.inner.isStreaming && !this.agent && /user/i.test(options?.reason ?? "");
      this.cancel();
      if (interrupted) this.opening.abort();
      if (interrupted && this.wants("Interrupt")) void worker.request(this, "interrupt");
      return abort(options);
    });
    if (!this.agent) wrap(this.inner, "prompt", (prompt, text, options) => this.prompt(prompt, text, options));
  }

  // What `ompbridge doctor` reports as degraded.
  missing(): string[] {
    const features = { session: this.inner, "edit preview": canPreview(this.inner) };
    return Object.entries(features).filter(([, present]) => !present).map(([name]) => name);
  }

  describe(): ReturnType<Peer["describe"]> {
    if (this.parent) return { ...this.parent.describe(), cwd: this.ctx.cwd, model: this.ctx.model?.id, agent: this.agent };
    const mode = attempt(() => this.inner.settings.get("tools.approvalMode"));
    const permission = this.inner?.getPlanModeState?.()?.enabled ? "plan" : mode === "write" ? "acceptEdits" : "default";
    return { ...super.describe(), project: this.ctx.cwd, permission };
  }

  tell(message: any): void {
    if (this.parent) this.parent.tell(message);
    else if (this.held && message.tell === "notice") this.held.push(message);
    else super.tell(message);
  }

  // The terminal UI redraws the conversation when a prompt is dropped, which would wipe the notice that says why.
  async checkPrompt(params: object, signal: AbortSignal): Promise<Reply> {
    const held = (this.held = this.terminal ? [] : undefined);
    const reply = await this.request("prompt", params, signal);
    this.held = undefined;
    setTimeout(() => held?.forEach(message => this.tell(message)), reply.block == null ? 0 : REDRAW_MS);
    return reply;
  }

  answer(question: any, signal: AbortSignal): unknown {
    if (question.ask === "complete") return complete(this.ctx, question, signal);
    return this.parent && question.ask !== "history" ? this.parent.answer(question, signal) : super.answer(question, signal);
  }

  wants(event: string): boolean {
    return this.worker.wants((this.parent ?? this).id, event);
  }

  // For the model's next request.
  deliver(text: string | undefined): void {
    if (text) this.pi.sendMessage(hidden(text), { deliverAs: this.ctx.isIdle() ? "nextTurn" : "aside" });
  }

  endTurn(): void {
    this.stopOwed = false;
    const silent = this.pi.pi?.SILENT_ABORT_MARKER;
    if (this.inner && silent) void this.inner.abort({ reason: silent });
    else this.ctx.abort();
  }

  stop(message: any, messages: any[], signal?: AbortSignal): Promise<Reply> {
    this.stopOwed = false;
    const error = message?.stopReason === "error" ? message.errorMessage || "unknown error" : undefined;
    const jobs = this.ctx.getAsyncJobSnapshot?.()?.running;
    return this.request("stop", { content: message?.content, error, jobs, recent: this.recent([...messages, message]) }, signal);
  }

  stopIfOwed(): Promise<Reply> {
    const messages = this.stopOwed ? this.history() : [];
    const last = messages.findLast(message => message.role === "assistant");
    return last && ["stop", "error"].includes(last.stopReason) ? this.stop(last, messages) : Promise.resolve({});
  }

  // Gives hooks the prompt as it was typed, and the Stop that `omp -p` skips while a background job is pending.
  private async prompt(prompt: Function, text: string, options: unknown): Promise<unknown> {
    this.typed = text;
    // A command that starts no turn must not stand in for the next prompt.
    const result = await prompt(text, options).finally(() => this.typed === text && (this.typed = undefined));
    while (!this.ctx.hasUI && this.stopOwed) {
      const { block } = await this.stopIfOwed();
      if (block) await prompt(block, { synthetic: true });
    }
    return result;
  }

  async toolCall(method: "tool_call" | "permission", name: string, id: string, input: any): Promise<Reply> {
    await (this.parent ?? this).ready;
    if (name === "yield") this.worker.flush(); // SubagentStop reads the transcript
    const peer: Peer = {
      describe: () => this.describe(),
      tell: message => this.tell(message),
      answer: (question, signal) => (question.ask === "preview" ? previewEdit(this.pi, this.inner, this.ctx.cwd, input) : this.answer(question, signal)),
    };
    const reply = await this.worker.request(peer, method, { tool: name, id, input, facts: this.facts(name) }, this.turn.signal);
    if (method === "tool_call" && reply.block == null && (reply.allow || this.wants("PermissionRequest"))) {
      if (reply.allow) this.allowed.add(`${name}:${id}`);
      const tool = this.inner?.getToolByName?.(name);
      if (tool && !this.wrapped.has(tool)) this.answerApprovals(tool, name);
    }
    return reply;
  }

  facts(name: string): object {
    const tool = name.startsWith("mcp__") ? this.inner?.getToolByName?.(name) : undefined;
    return { server: tool?.mcpServerName, tool: tool?.mcpToolName, todos: name === "todo" ? this.inner?.getTodoPhases?.() : undefined };
  }

  // No handler result approves a call, so the approval travels in the context of its execution.
  private answerApprovals(tool: any, name: string): void {
    this.wrapped.add(tool);
    wrap(tool, "execute", async (execute, id, input, signal, onUpdate, context) => {
      let allow = this.allowed.delete(`${name}:${id}`);
      if (!allow && this.wants("PermissionRequest") && attempt(() => needsApproval(tool, input, context))) {
        const reply = await this.toolCall("permission", name, id, input);
        if (reply.halt != null) this.endTurn();
        if (reply.block != null) throw new Error(reply.block);
        [allow, input] = [Boolean(reply.allow), reply.input ?? input];
      }
      return execute(id, input, signal, onUpdate, allow && context ? approved(context, input) : context);
    });
  }
}

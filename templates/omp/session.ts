// One omp session, main or subagent.
import type { AgentMessage, SessionManager } from "../extension-api.ts";
import { noSuchModel } from "../models.ts";
import type { AgentSession, JobResult, OmpApi, OmpContext } from "./api.ts";
import { Calls } from "./calls.ts";
import { callMcpTool, runAgent } from "./handlers.ts";
import { canPreview, complete, modelIn, registryEntry, wrap } from "./internals.ts";
import { addOverlookedServers, supplied } from "./components.ts";
import { canReadSettings, prepareSettings, setting } from "./settings.ts";
import { commandIn } from "../components.ts";
import { type Facts, joinLines, type Json, type Question, type Reply, type Requests } from "../protocol.ts";
import type { SessionInfo, Tell } from "../protocol.ts";
import { errorOf, hidden, lastReply, Session } from "../session.ts";
import type { Worker } from "../worker.ts";

const REDRAW_MS = 250;

export type Sessions = WeakMap<SessionManager, OmpSession>;

export class OmpSession extends Session<OmpContext, OmpApi> {
  // omp's own AgentSession, where it can be reached.
  inner?: AgentSession;
  parent?: OmpSession;
  agent?: SessionInfo["agent"];
  typed?: string;
  // A turn has ended and omp has not sent session_stop for it.
  stopOwed = false;
  readonly calls = new Calls(this);
  // SubagentStop has let this subagent end, and it has done nothing since.
  private reported = false;
  private heldNotices?: Tell[];

  constructor(pi: OmpApi, ctx: OmpContext, worker: Worker, sessions: Sessions, main?: OmpSession) {
    super(pi, ctx, worker);
    const entry = registryEntry(pi, each => each.session?.sessionManager === ctx.sessionManager);
    const init = ctx.sessionManager.getEntries().find(each => each.type === "session_init");
    const kind = ctx.agent?.kind ?? entry?.kind ?? (init ? "sub" : "main");
    this.inner = entry?.session;
    if (main && kind !== "main") {
      const parentManager = registryEntry(pi, each => each.id === entry?.parentId)?.session?.sessionManager;
      const above = parentManager && sessions.get(parentManager);
      this.parent = above?.parent ?? above ?? main;
      this.agent = { id: ctx.agent?.id ?? entry?.id ?? this.id, type: init?.agent ?? ctx.agent?.name ?? "task" };
    }
    wrap(this.inner, "abort", abort => options => {
      this.onAbort(options?.reason ?? "");
      return abort(options);
    });
    wrap(this.inner, "prompt", prompt => (text, options) => this.prompt(prompt, text, options));
    wrap(this.inner?.yieldQueue, "enqueueWithReceipt", enqueue => async (kind, entry) => {
      const isOutput = kind === "async-result" && entry.job?.type !== "task" && this.wants("PostToolUse");
      return enqueue(kind, isOutput ? await this.afterHooks(entry) : entry);
    });
  }

  async prepare(): Promise<void> {
    await prepareSettings(this.inner?.settings);
    if (!this.agent && !this.terminal) await addOverlookedServers(this.inner);
  }

  private async afterHooks(entry: JobResult): Promise<JobResult> {
    const late = { job: entry.jobId, text: entry.result, command: entry.job?.label };
    const reply = await this.worker.request(this, "late_output", late);
    return { ...entry, result: joinLines([reply.output ?? entry.result, reply.context]) };
  }

  async useModel(name: string, isOnlyWished = false): Promise<void> {
    const isSet = await this.switchModel(modelIn((this.parent ?? this).ctx, name));
    if (!isSet && !isOnlyWished) this.warnOnce(noSuchModel(name));
  }

  private onAbort(reason: string): void {
    const interrupted = this.inner?.isStreaming && !this.agent && /user/i.test(reason);
    this.cancel();
    if (!interrupted) return;
    this.opening.abort();
    if (this.wants("Interrupt")) void this.worker.request(this, "interrupt", {});
  }

  // What `ompbridge doctor` reports as degraded.
  missing(): string[] {
    const missing = [];
    if (!this.inner) missing.push("session");
    if (!canPreview(this.inner)) missing.push("edit preview");
    if (this.inner && !canReadSettings(this.inner.settings)) missing.push("settings");
    if (this.inner && !this.inner.yieldQueue?.enqueueWithReceipt) missing.push("job queue");
    if (supplied().failed) missing.push("plugin folders");
    return missing;
  }

  describe(): SessionInfo {
    const { cwd, model } = this.ctx;
    if (this.parent) return { ...this.parent.describe(), cwd, model: model?.id, agent: this.agent };
    return { ...super.describe(), project: cwd, permission: this.permissionMode() };
  }

  private permissionMode(): string {
    if (this.inner?.getPlanModeState?.()?.enabled) return "plan";
    return setting(this.inner?.settings, "tools.approvalMode") === "write" ? "acceptEdits" : "default";
  }

  tell(message: Tell): void {
    if (this.parent) this.parent.tell(message);
    else if (this.heldNotices && message.tell === "notice") this.heldNotices.push(message);
    else super.tell(message);
  }

  // The terminal UI redraws the conversation when a prompt is dropped, which would wipe the notice that says why.
  async checkPrompt(params: Requests["prompt"], signal: AbortSignal): Promise<Reply> {
    const held: Tell[] = [];
    if (this.terminal) this.heldNotices = held;
    const reply = await this.request("prompt", params, signal);
    this.heldNotices = undefined;
    setTimeout(() => held.forEach(message => this.tell(message)), reply.block === undefined ? 0 : REDRAW_MS);
    return reply;
  }

  answer(question: Question, signal: AbortSignal): unknown {
    if (question.ask === "complete") return complete(this.ctx, question, signal);
    if (question.ask === "agent") return runAgent(this, question, signal);
    if (question.ask === "call_tool") return callMcpTool(question, signal);
    if (this.parent && question.ask !== "history") return this.parent.answer(question, signal);
    return super.answer(question, signal);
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

  async stop(last: AgentMessage | undefined, messages: AgentMessage[], signal?: AbortSignal): Promise<Reply> {
    this.stopOwed = false;
    if (this.reported) return {};
    const jobs = this.ctx.getAsyncJobSnapshot?.()?.running;
    const recent = this.recent(last ? [...messages, last] : messages);
    const reply = await this.request("stop", { content: last?.content, error: errorOf(last), jobs, recent }, signal);
    this.reported = Boolean(this.agent) && !reply.block;
    return reply;
  }

  async stopIfOwed(): Promise<Reply> {
    const messages = this.stopOwed ? this.history() : [];
    this.stopOwed = false;
    const last = lastReply(messages);
    const ended = last?.stopReason === "stop" || (last?.stopReason === "error" && !this.agent);
    return ended ? this.stop(last, messages) : {};
  }

  // Gives hooks the prompt as it was typed, and the Stop that `omp -p` skips while a background job is pending.
  // A subagent that ends with text has no event either.
  private async prompt(prompt: AgentSession["prompt"], text: string, options?: object): Promise<unknown> {
    this.typed = text;
    // The worker expands a carried command. omp would do so by other rules, or from a file of the project's.
    const given = commandIn(text, supplied().offer) ? { ...options, expandPromptTemplates: false } : options;
    const result = await prompt(text, given).finally(() => {
      // A command that starts no turn must not stand in for the next prompt.
      if (this.typed === text) this.typed = undefined;
    });
    while ((this.agent || !this.ctx.hasUI) && this.stopOwed) {
      const { block } = await this.stopIfOwed();
      if (block) await prompt(block, { synthetic: true });
    }
    return result;
  }

  async toolCall(name: string, id: string, input: Json): Promise<Reply> {
    if (name !== "yield") {
      this.reported = false;
      return this.calls.onCall(name, id, input);
    }
    if (this.reported) return {}; // omp has asked for the report that its text was already
    this.worker.flush(); // SubagentStop reads the transcript
    const reply = await this.calls.onCall(name, id, input);
    this.reported = reply.block === undefined && !(Array.isArray(input.type) && input.type.length);
    return reply;
  }

  facts(name: string): Facts {
    if (name === "todo") return { todos: this.inner?.getTodoPhases?.() };
    const tool = name.startsWith("mcp__") ? this.inner?.getToolByName?.(name) : undefined;
    return { server: tool?.mcpServerName, tool: tool?.mcpToolName };
  }
}

// One OpenCode 2 session, main or subagent.
import { CallOrder } from "../call-order.ts";
import { attempt } from "../environment.ts";
import { Instructions } from "../instructions.ts";
import { noSuchModel } from "../models.ts";
import { modelAmong } from "../opencode/api.ts";
import { type Context, messagesOf, type ModelRef, type RequestMessage } from "./api.ts";
import { ClientStream, runningClients } from "./clients.ts";
import { isText, joinLines, notice, textBlock } from "../protocol.ts";
import type { Completion, CompletionRequest, Job, Message, Method, Question } from "../protocol.ts";
import type { Reply, Requests, SessionInfo, Tell } from "../protocol.ts";
import { withDeadline } from "../session.ts";
import type { Peer, Worker } from "../worker.ts";

// The text of a message that only shows a notice. It is taken out of every request to the model.
const NOTICE = "(A notice was shown to the user.)";
const LATE_OUTPUT = /^(<shell id="([^"]+)".*?">\n)(.*)(\n<\/shell>\s*)$/s;
const RECENT = 12;

export class OpenCode2Session implements Peer {
  readonly id: string;
  readonly parent?: OpenCode2Session;
  readonly order = new CallOrder();
  readonly instructions = new Instructions(["AGENTS.md"]);
  model?: ModelRef;
  turn = new AbortController();
  halted = false;
  // Context that waits for the next prompt or tool result.
  carried: string[] = [];
  // The hooks after a compaction, which the next request waits for.
  compacted?: Promise<unknown>;
  private ctx: Context;
  private worker: Worker;
  private agentType: string;
  private usualModel?: ModelRef; // while a command has chosen another for its turn
  private streams: ClientStream[] = [];
  private unshown: string[] = [];
  private recorded = new Set<string>();
  private lateOutputs = new Map<string, Promise<Reply>>();

  constructor(ctx: Context, worker: Worker, id: string, agentType: string, parent?: OpenCode2Session) {
    this.ctx = ctx;
    this.worker = worker;
    this.id = id;
    this.agentType = agentType;
    this.parent = parent;
  }

  get hasUser(): boolean {
    return !(this.parent ?? this).streams.length;
  }

  describe(): SessionInfo {
    const { directory } = this.ctx.location;
    const agent = this.parent && { id: this.id, type: this.agentType };
    return { id: this.parent?.id ?? this.id, project: directory, cwd: directory, model: this.model?.id, agent };
  }

  request<M extends Method>(method: M, params: Requests[M], signal?: AbortSignal): Promise<Reply> {
    return this.worker.request(this, method, params, signal);
  }

  wants(event: string): boolean {
    return this.worker.wants((this.parent ?? this).id, event);
  }

  tell(message: Tell): void {
    if (this.parent) return this.parent.tell(message);
    if (message.tell !== "notice") return;
    for (const stream of this.streams) stream.write(message.text);
    if (this.hasUser) this.unshown.push(message.text);
  }

  // A plugin has no toast, so a notice is a row of the conversation. Only before a request, or after the last, does
  // such a row not start a further one.
  async showNotices(): Promise<void> {
    for (const description of this.unshown.splice(0)) {
      await this.ctx.session.synthetic({ sessionID: this.id, text: NOTICE, description, resume: false });
    }
  }

  private complete({ system, prompt, model, seconds }: CompletionRequest, cancelled: AbortSignal): Promise<Completion> {
    return withDeadline(seconds, cancelled, async () => {
      const chosen = (model && (await this.modelNamed(model))) || this.model;
      return (await this.ctx.experimental.generate.text({ prompt: `${system}\n\n${prompt}`, model: chosen })).text;
    });
  }

  async answer(question: Question, signal: AbortSignal): Promise<unknown> {
    if (question.ask === "complete") return this.complete(question, signal);
    return question.ask === "history" ? this.history() : null;
  }

  private async history(): Promise<Message[]> {
    return (await this.ctx.session.context({ sessionID: this.id })).flatMap(messagesOf);
  }

  private unrecorded(history: Message[]): Message[] {
    const keyOf = (message: Message) => `${message.responseId ?? message.toolCallId}`;
    const fresh = history.filter(message => !this.recorded.has(keyOf(message)));
    for (const message of fresh) this.recorded.add(keyOf(message));
    return fresh;
  }

  async record(): Promise<void> {
    this.worker.observe(this, this.unrecorded(await this.history()));
    this.worker.flush();
  }

  async start(): Promise<void> {
    this.beginTurn();
    const history = this.unrecorded(await this.history());
    await this.request("start", { source: history.length ? "resume" : "startup" });
  }

  beginTurn(): void {
    this.halted = false;
    if (this.parent || this.streams.length) return;
    this.streams = runningClients(this.ctx.location.directory).flatMap(pid => attempt(() => new ClientStream(pid)) ?? []);
  }

  async endTurn(): Promise<void> {
    this.order.clear();
    this.turn.abort();
    this.turn = new AbortController();
    for (const stream of this.streams.splice(0)) stream.close();
    const model = this.usualModel;
    this.usualModel = undefined;
    if (model) await this.ctx.session.switchModel({ sessionID: this.id, model });
    await this.showNotices();
  }

  private async modelNamed(name: string, isOnlyWished = false): Promise<ModelRef | undefined> {
    const models = (await this.ctx.model.list()).data.map(({ id, providerID }) => ({ providerID, modelID: id }));
    const provider = (this.model ?? this.parent?.model)?.providerID;
    const found = modelAmong(models, name, provider);
    if (!found && !isOnlyWished) this.tell(notice(noSuchModel(name)));
    return found && { id: found.modelID, providerID: found.providerID };
  }

  async useModel(name: string, isOnlyWished: boolean): Promise<void> {
    const usual = this.parent || this.model ? undefined : (await this.ctx.model.default()).data;
    if (usual) this.model = { id: usual.id, providerID: usual.providerID };
    const model = await this.modelNamed(name, isOnlyWished);
    if (!model) return;
    if (!this.parent) this.usualModel ??= this.model;
    await this.ctx.session.switchModel({ sessionID: this.id, model });
  }

  async stop(jobs: Job[]): Promise<void> {
    const history = await this.history();
    const last = history.findLast(message => message.role === "assistant");
    if (this.halted || !last) return;
    const { block } = await this.request("stop", { content: last.content, jobs, recent: this.unrecorded(history).slice(-RECENT) });
    if (block) await this.ctx.session.synthetic({ sessionID: this.id, text: block });
  }

  // The messages of a request as the model is to see them.
  async forModel(messages: RequestMessage[]): Promise<RequestMessage[]> {
    const kept = messages.filter(message => textOf(message) !== NOTICE);
    return Promise.all(kept.map(message => this.afterHooks(message)));
  }

  // OpenCode stores the output of a background command as it is, so the hooks' answer is applied to each request.
  private async afterHooks(message: RequestMessage): Promise<RequestMessage> {
    const [, opening, job, text, closing] = LATE_OUTPUT.exec(textOf(message)) ?? [];
    if (!job || !(this.lateOutputs.has(job) || this.wants("PostToolUse"))) return message;
    const answer = this.lateOutputs.get(job) ?? this.request("late_output", { job, text });
    this.lateOutputs.set(job, answer);
    const { output, context } = await answer;
    const content = [textBlock(joinLines([opening + (output ?? text) + closing, context]))];
    return Object.assign(Object.create(Object.getPrototypeOf(message)), message, { content });
  }
}

function textOf({ role, content }: RequestMessage): string {
  return role === "user" ? joinLines(content.filter(isText).map(block => block.text)) : "";
}

// One OpenCode session, main or subagent.
import { CallOrder } from "../call-order.ts";
import { Instructions } from "../instructions.ts";
import { noSuchModel } from "../models.ts";
import { isTextPart, messagesOf, modelAmong, writtenTexts } from "./api.ts";
import type { Client, ModelName, StoredMessage } from "./api.ts";
import { joinLines, notice, textBlock, textOf } from "../protocol.ts";
import type { Completion, CompletionRequest, Level, Question, Reply, SessionInfo, Tell } from "../protocol.ts";
import { withDeadline } from "../session.ts";
import type { Peer, Worker } from "../worker.ts";

// What the sessions of one project folder share.
export interface Instance {
  client: Client;
  directory: string;
  worker: Worker;
  ownSessions: Set<string>; // those of `prompt` handlers, which fire no hook
}

const EXITS_WHEN_IDLE = process.argv.includes("run");
const HEADLESS = EXITS_WHEN_IDLE || process.argv.includes("serve");
const TOAST_MS = 15_000;
const QUESTION_MS = 3_600_000;
const MAX_WAITING = 20;

// OpenCode shows one toast, which covers a part of the conversation. So notices take turns in it, below any question.
type Notice = { text: string; level: Level };
let questions: string[] = [];
let waiting: Notice[] = [];
let current: Notice | undefined; // until there has been time to read it

export function show(client: Client, message: Tell): void {
  if (message.tell !== "notice") return;
  if (HEADLESS) return console.error(message.text);
  const { text, level } = message;
  if (level === "question") questions = [...questions.filter(each => each !== text), text];
  else if (![current, ...waiting].some(each => each?.text === text)) waiting.push({ text, level: level ?? "warning" });
  if (waiting.length > MAX_WAITING) waiting = waiting.filter(each => each.level !== "info");
  if (current || !waiting.length) draw(client);
  else showNext(client);
}

function showNext(client: Client): void {
  current = waiting.shift();
  if (!current) return;
  draw(client);
  const readingMs = Math.min(2000 + 25 * current.text.length, TOAST_MS - 1000);
  setTimeout(() => showNext(client), readingMs).unref();
}

function draw(client: Client): void {
  const message = joinLines([...questions, current?.text, waiting.length ? `(${waiting.length} more to come)` : ""]);
  const body = { message, variant: current?.level ?? "warning", duration: questions.length ? QUESTION_MS : TOAST_MS };
  client.tui.showToast({ body }).catch(() => {});
}

// A prompt has come, which is the answer. Only another toast takes one off the screen.
export function endQuestions(client: Client): void {
  if (!questions.length) return;
  questions = [];
  if (current) return draw(client);
  client.tui.showToast({ body: { message: "ompbridge", variant: "info", duration: 1 } }).catch(() => {});
}

export class OpenCodeSession implements Peer {
  readonly id: string;
  readonly parent?: OpenCodeSession;
  model?: ModelName;
  turn = new AbortController();
  prompted = false;
  halted = false;
  // Context that waits for the next prompt or tool result.
  carried: string[] = [];
  // The hooks after a compaction, which the next request waits for.
  compacted?: Promise<void>;
  readonly order = new CallOrder();
  readonly instructions = new Instructions(["AGENTS.md", "CLAUDE.md"]);
  private instance: Instance;
  private agentType: string;
  private recordedPrompt?: string;

  constructor(instance: Instance, id: string, agentType: string, parent?: OpenCodeSession) {
    this.instance = instance;
    this.id = id;
    this.agentType = agentType;
    this.parent = parent;
  }

  describe(): SessionInfo {
    const { directory } = this.instance;
    const agent = this.parent && { id: this.id, type: this.agentType };
    return { id: this.parent?.id ?? this.id, project: directory, cwd: directory, model: this.model?.modelID, agent };
  }

  tell(message: Tell): void {
    show(this.instance.client, message);
  }

  // OpenCode has no plain request to a model, so a session without tools stands in, and is deleted afterwards.
  private complete({ system, prompt, model, seconds }: CompletionRequest, cancelled: AbortSignal): Promise<Completion> {
    const { client, ownSessions } = this.instance;
    return withDeadline(seconds, cancelled, async signal => {
      const id = (await client.session.create({ body: { title: "ompbridge", parentID: this.id } })).data?.id;
      if (!id) throw new Error("OpenCode did not make a session");
      ownSessions.add(id);
      signal.addEventListener("abort", () => void client.session.abort({ path: { id } }).catch(() => {}));
      try {
        const chosen = (model && (await this.modelNamed(model, this.model))) || this.model;
        const body = { system, model: chosen, tools: { "*": false }, parts: [textBlock(prompt)] };
        const { data } = await client.session.prompt({ path: { id }, body });
        if (!data || data.info.error) throw new Error(`the request failed: ${JSON.stringify(data?.info.error)}`);
        return textOf(writtenTexts(data.parts));
      } finally {
        await client.session.delete({ path: { id } }).catch(() => {});
      }
    });
  }

  async answer(question: Question, signal: AbortSignal): Promise<unknown> {
    if (question.ask === "complete") return this.complete(question, signal);
    return question.ask === "history" ? (await this.history()).flatMap(messagesOf) : null;
  }

  async history(limit?: number): Promise<StoredMessage[]> {
    const { data } = await this.instance.client.session.messages({ path: { id: this.id }, query: { limit } });
    return data ?? [];
  }

  async start(): Promise<void> {
    const resumed = (await this.history(1)).length > 0;
    await this.instance.worker.request(this, "start", { source: resumed ? "resume" : "startup" });
  }

  async modelNamed(name: string, present?: ModelName, isOnlyWished = false): Promise<ModelName | undefined> {
    const providers = (await this.instance.client.config.providers()).data?.providers ?? [];
    const models = providers.flatMap(({ id, models }) => Object.keys(models).map(modelID => ({ providerID: id, modelID })));
    const found = modelAmong(models, name, present?.providerID);
    if (!found && !isOnlyWished) this.tell(notice(noSuchModel(name)));
    return found;
  }

  noteHalt(reply: Reply): void {
    this.halted ||= reply.halt !== undefined;
  }

  carry(reply: Reply): void {
    if (reply.context) this.carried.push(reply.context);
  }

  async onIdle(): Promise<void> {
    const { client, worker } = this.instance;
    this.order.clear();
    this.turn.abort();
    this.turn = new AbortController();
    const latest = await this.history(4);
    const last = latest.findLast(each => each.info.role === "assistant");
    const recent = latest.flatMap(messagesOf);
    if (!this.prompted || this.halted || !last || last.info.error) return worker.observe(this, recent);
    this.prompted = false;
    const { block } = await worker.request(this, "stop", { content: last.parts.filter(isTextPart), recent });
    if (!block) return;
    if (this.parent || EXITS_WHEN_IDLE) {
      return this.tell(notice("a Stop hook asked the agent to go on, which cannot be done here."));
    }
    const { providerID, modelID, agent } = last.info;
    const body = { model: { providerID, modelID }, agent, parts: [textBlock(block)] };
    await client.session.promptAsync({ path: { id: this.id }, body });
  }

  async onCompacted(): Promise<void> {
    const message = (await this.history(4)).findLast(each => each.info.summary === true);
    const summary = message?.parts.find(isTextPart)?.text;
    this.instructions.forget();
    this.carry(await this.instance.worker.request(this, "compacted", { trigger: "auto", summary }));
  }

  // The first reply to a prompt is looked up, which brings the prompt along.
  async onReply(gathered?: StoredMessage): Promise<void> {
    const suffices = gathered && this.recordedPrompt && gathered.info.parentID === this.recordedPrompt;
    const stored = suffices ? [gathered] : await this.history(3);
    this.recordedPrompt = stored.findLast(each => each.info.role === "user")?.info.id ?? this.recordedPrompt;
    this.instance.worker.observe(this, stored.flatMap(messagesOf));
  }
}

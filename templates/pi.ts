// The pi extension. pi puts no time limit on a handler, and has no approval prompt of its own.
import { NO_ORDER } from "./call-order.ts";
import { launchEnvironment } from "./environment.ts";
import type { AgentMessage, CompactionEvent, Context, ExtensionApi } from "./extension-api.ts";
import type { ToolCallEvent, ToolResultEvent } from "./extension-api.ts";
import { type Model, modelNamed } from "./models.ts";
import { partsFor } from "./components.ts";
import { factsOf, findSession, type InnerSession, runInOrder } from "./pi/internals.ts";
import { type Parent, type PartsApi, supplyParts, takeParent } from "./pi/components.ts";
import { blocksOf, type EndReason, isCall, isText, replaceInPlace, type StartSource, type Trigger } from "./protocol.ts";
import type { Completion, CompletionRequest, Question, SessionInfo } from "./protocol.ts";
import { errorOf, hidden, HOOKS_COMMAND, lastReply, replyText, resultContent, Session, withDeadline } from "./session.ts";
import { type Install, sharedState, worker } from "./worker.ts";

type Compaction = CompactionEvent & { reason?: string };

interface Events {
  session_start: { reason: string };
  session_shutdown: { reason: string };
  input: { text: string; streamingBehavior?: string };
  before_agent_start: { systemPrompt: string };
  message_start: { message: AgentMessage };
  message_end: { message: AgentMessage };
  tool_call: ToolCallEvent;
  tool_result: ToolResultEvent;
  turn_end: object;
  agent_before_settle: { entries: object[] };
  agent_settled: object;
  session_before_compact: Compaction;
  session_compact: Compaction;
}

const SOURCES: Record<string, StartSource> = { new: "clear", resume: "resume", fork: "fork" };

function sourceOf(session: Session, reason: string): StartSource {
  if (reason in SOURCES) return SOURCES[reason];
  if (!session.history().length) return "startup";
  return session.isNew ? "fork" : "resume";
}

function endReasonOf(session: Session, reason: string): EndReason {
  if (reason === "new") return "clear";
  if (reason !== "quit") return "resume";
  return session.terminal ? "prompt_input_exit" : "other";
}

function triggerOf(event: Compaction): Trigger {
  return event.reason === "manual" ? "manual" : "auto";
}

interface PiContext extends Context {
  modelRegistry: {
    getAvailable(): Model[];
    streamSimple(model: unknown, conversation: object, options: object): { result(): Promise<AgentMessage> };
  };
}

class PiSession extends Session<PiContext> {
  parent?: Parent;

  describe(): SessionInfo {
    return this.parent ? { ...super.describe(), id: this.parent.session, agent: this.parent.agent } : super.describe();
  }

  answer(question: Question, signal: AbortSignal): unknown {
    return question.ask === "complete" ? this.complete(question, signal) : super.answer(question, signal);
  }

  async useModel(name: string): Promise<void> {
    await this.switchModel(modelNamed(name, this.ctx.modelRegistry.getAvailable(), this.ctx.model?.provider));
  }

  // pi always starts on the first option.
  protected select(title: string, options: string[], initial: number, signal: AbortSignal): Promise<unknown> {
    return super.select(title, [options[initial], ...options.toSpliced(initial, 1)], 0, signal);
  }

  private complete({ system, prompt, model, seconds }: CompletionRequest, cancelled: AbortSignal): Promise<Completion> {
    return withDeadline(seconds, cancelled, async signal => {
      const { modelRegistry } = this.ctx;
      const named = modelNamed(model ?? "", modelRegistry.getAvailable(), this.ctx.model?.provider);
      const conversation = { systemPrompt: system, messages: [{ role: "user", content: prompt, timestamp: Date.now() }] };
      return replyText(await modelRegistry.streamSimple(named ?? this.ctx.model, conversation, { signal }).result());
    });
  }
}

export default async function (pi: ExtensionApi<Events, PiContext> & PartsApi, install: Install): Promise<void> {
  const bridge = worker("pi", install, () => launchEnvironment(process.cwd()));
  const shared = sharedState<{ serving: Session; supplying: boolean; parent: Parent }>();
  const parent = (shared.parent ??= takeParent());
  const promptContext: string[] = [];
  let served: PiSession | undefined;
  let inner: InnerSession | undefined;
  let halting = false;

  // pi loads its extensions anew for each session, and calls every installed copy. The first serves.
  pi.on("session_start", ({ reason }, ctx) => {
    if (shared.serving) return;
    served = new PiSession(pi, ctx, bridge);
    served.parent = parent;
    shared.serving = served;
    const source = sourceOf(served, reason);
    const found = findSession(ctx).then(session => (inner = session));
    if (reason === "reload" || parent) served.ready = found;
    else served.open(() => ({ source, missing: inner ? [] : ["session"] }), found);
  });

  type Work<Event> = (session: PiSession, event: Event, signal?: AbortSignal) => unknown;

  function on<Name extends keyof Events>(name: Name, work: Work<Events[Name]>): void {
    pi.on(name, (event, ctx) => {
      if (!served) return undefined;
      served.ctx = ctx;
      return work(served, event, (event as { signal?: AbortSignal }).signal ?? ctx.signal);
    });
  }

  on("session_shutdown", async (session, { reason }) => {
    shared.serving = undefined;
    shared.supplying = false;
    if (reason === "reload") return;
    if (!parent) await bridge.request(session, "end", { reason: endReasonOf(session, reason), keep: session.saved });
    if (reason === "quit") bridge.close();
  });

  on("input", async (session, { text, streamingBehavior }) => {
    await session.ready;
    const reply = await session.request("prompt", { text: text.startsWith("/skill:") ? "" : text, typed: text });
    if (reply.block !== undefined) return { action: "handled" };
    if (reply.wished_model && !parent) await session.useModel(reply.wished_model);
    if (!reply.context) return undefined;
    if (streamingBehavior) pi.sendMessage(hidden(reply.context), { deliverAs: streamingBehavior });
    else promptContext.push(reply.context);
  });

  on("before_agent_start", async (session, { systemPrompt }) => {
    halting = false;
    const message = promptContext.length ? hidden(promptContext.splice(0).join("\n")) : undefined;
    const added = await session.instructions.after([systemPrompt], bridge, session);
    return { message, systemPrompt: added.length ? [systemPrompt, ...added].join("\n\n") : undefined };
  });

  on("message_start", (session, { message }) => session.onShown(message));

  on("message_end", async (session, { message }) => {
    session.observe(message);
    if (blocksOf(message.content).filter(isCall).length < 2 || !(await bridge.wantsNow(session, "PreToolUse"))) return;
    if (inner) runInOrder(inner);
    else session.warnOnce(NO_ORDER);
  });

  on("tool_call", async (session, { toolName, toolCallId, input }, signal) => {
    await session.ready;
    const call = { tool: toolName, id: toolCallId, input, facts: factsOf(inner, toolName) };
    const reply = await session.request("tool_call", call, signal);
    halting ||= reply.halt !== undefined;
    if (reply.block !== undefined) return { block: true, reason: reply.block, terminate: halting };
    if (reply.input) replaceInPlace(input, reply.input);
  });

  on("tool_result", async (session, { toolName, toolCallId, input, content, isError }, signal) => {
    const facts = factsOf(inner, toolName);
    const finished = { tool: toolName, id: toolCallId, input, facts, content: content.filter(isText), isError };
    const reply = await session.request("tool_result", finished, signal);
    halting ||= reply.halt !== undefined;
    return resultContent(content, reply);
  });

  on("turn_end", session => {
    if (halting) session.ctx.abort();
  });

  on("agent_before_settle", async (session, { entries }) => {
    const last = lastReply(session.history());
    if (halting || !last || last.stopReason === "aborted") return undefined;
    const { block } = await session.request("stop", { content: last.content, error: errorOf(last) });
    if (!block) return undefined;
    return { continue: true, entries: [...entries, { type: "custom_message", ...hidden(block) }] };
  });

  on("agent_settled", session => session.restoreModel());

  on("session_before_compact", async (session, event, signal) => {
    const compaction = { trigger: triggerOf(event), instructions: event.customInstructions };
    const { block } = await session.request("before_compact", compaction, signal);
    return block === undefined ? undefined : { cancel: true };
  });

  on("session_compact", async (session, event) => {
    const compaction = { trigger: triggerOf(event), summary: event.compactionEntry?.summary };
    const { context } = await session.request("compacted", compaction);
    if (context) pi.sendMessage(hidden(context), { deliverAs: session.ctx.isIdle() ? "nextTurn" : "steer" });
  });

  if (!shared.serving) {
    pi.registerCommand("hooks", { description: HOOKS_COMMAND, handler: () => shared.serving?.request("overview", {}) });
  }

  if (shared.supplying) return;
  shared.supplying = true;
  const offer = await partsFor(bridge, process.cwd());
  if (offer) supplyParts(pi, offer, install.file, Boolean(parent));
}

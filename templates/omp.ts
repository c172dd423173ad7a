// The omp extension: subscribes to omp's events, forwards them to the worker, and applies the replies.
import { setTimeout as sleep } from "node:timers/promises";
import { launchEnvironment } from "./environment.ts";
import { attempt } from "./omp-internals.ts";
import { Relay } from "./omp-relay.ts";
import { OmpSession } from "./omp-session.ts";
import { hidden, resultContent, slim } from "./session.ts";
import { type Install, type Reply, shared, worker } from "./worker.ts";

const IDLE_MS = 60_000;
const SHUTDOWN_MS = 1_800; // omp allows 2 s
const TOO_LONG = "The user's hooks had not answered when omp stopped waiting, so this is blocked.";

function environment(): Record<string, string> {
  const at = process.argv.findIndex(arg => /^--profile(=|$)/.test(arg));
  const profile: Record<string, string> = at < 0 ? {} : { OMP_PROFILE: process.argv[at].split("=")[1] ?? process.argv[at + 1] };
  return { ...launchEnvironment(process.cwd()), ...profile };
}

export default function (pi: any, install: Install): void {
  const bridge = worker("omp", install, environment);
  const sessions: WeakMap<object, OmpSession> = (shared.sessions ??= new WeakMap());
  const relay = new Relay(pi);

  // omp calls every installed copy, again for each subagent. The first to see a session serves it.
  function own(ctx: any): OmpSession | undefined {
    let session = sessions.get(ctx.sessionManager);
    if (!session) {
      sessions.set(ctx.sessionManager, (session = new OmpSession(pi, ctx, bridge, sessions, shared.main)));
      if (!session.agent) shared.main = session;
    }
    if (session.pi !== pi) return undefined;
    session.ctx = ctx;
    return session;
  }
  type Work = (session: OmpSession, event: any) => unknown;
  const serving = (work: Work) => (event: any, ctx: any) => {
    const session = own(ctx);
    return session && work(session, event);
  };
  const observe = (name: string, work: Work) => pi.on(name, serving((session, event) => void work(session, event)));
  const decide = (name: string, work: Work, giveUp?: Work) => relay.on(name, serving(work), giveUp && serving(giveUp));

  // Conversations

  observe("session_start", session => {
    if (session.agent) return;
    const header = session.ctx.sessionManager.getHeader?.();
    const forked = header?.parentSession && Date.parse(header.timestamp) >= performance.timeOrigin - 1000;
    const source = !session.history().length ? "startup" : forked ? "fork" : "resume";
    session.open({ source, missing: session.missing() });
  });

  function reopen(session: OmpSession, source: string): void {
    const ended = bridge.request(session, "end", { reason: source === "clear" ? "clear" : "resume" });
    session.id = session.ctx.sessionManager.getSessionId();
    session.open({ source }, ended);
  }
  observe("session_switch", (session, event) => session.agent || reopen(session, event.reason === "new" ? "clear" : event.reason === "fork" ? "fork" : "resume"));
  observe("session_branch", session => session.agent || reopen(session, "fork"));

  // /clear has no event; all it leaves is an entry.
  async function watchClear(session: OmpSession): Promise<void> {
    const count = () => session.ctx.sessionManager.getEntries().filter((entry: any) => entry.type === "reset_boundary").length;
    const before = count();
    for (let n = 0; n < 100 && count() === before; n++) await sleep(20);
    if (count() > before) reopen(session, "clear");
  }

  pi.on("session_shutdown", serving(async session => {
    session.cancel();
    if (session.agent) return;
    const keep = Boolean(session.ctx.sessionManager.getSessionFile());
    const deadline = sleep(SHUTDOWN_MS, undefined, { ref: false });
    await Promise.race([session.ready.then(() => session.ctx.hasUI || session.stopIfOwed()), sleep(SHUTDOWN_MS / 2, undefined, { ref: false })]);
    await Promise.race([bridge.request(session, "end", { reason: session.terminal ? "prompt_input_exit" : "other", keep }), deadline]);
    if (shared.main === session) bridge.close();
  }));

  pi.registerCommand("hooks", {
    description: "List Claude Code hooks, their state and last result (ompbridge)",
    handler: async (_: string, ctx: any) => {
      const session = sessions.get(ctx.sessionManager);
      await session?.ready;
      await session?.request("overview");
    },
  });

  // Prompts

  let running = false;
  let prompted = false;
  let idle: NodeJS.Timeout | undefined;
  let queued: { text: string; context?: string }[] = [];

  // A prompt typed during a run is checked at once: blocking it later would end the run as well.
  decide("input", (session, { text }) => {
    clearTimeout(idle);
    if (/^\/clear\s*$/.test(text)) void watchClear(session);
    if (!running || /^\s*([/!$]|$)/.test(text)) return undefined;
    return session.request("prompt", { text }).then(({ block, context }) => {
      if (block != null) return { handled: true };
      queued.push({ text, context });
    });
  }, () => ({ handled: true }));

  function dropPrompt(session: OmpSession, text: string): void {
    session.endTurn();
    // An aborted follow-up would stay queued, and be offered again at the end of every run.
    const dropped = Object.values<any[]>(attempt(() => session.inner.clearQueue()) ?? {}).flat().map(each => each.text);
    const others = dropped.filter(each => !text.includes(each)).map(each => JSON.stringify(each));
    if (others.length) session.tell({ text: `ompbridge: send these again, as they were queued behind the blocked prompt: ${others.join(", ")}` });
  }

  decide("before_agent_start", async (session, { prompt }) => {
    relay.settle(attempt(() => session.inner.settings.get("extensionHandlers.toolCallTimeoutMs")));
    if (session.agent && prompted) return undefined;
    const [typed, signal] = [session.typed, session.turn.signal];
    const checked = queued.filter(each => prompt.includes(each.text));
    const text: string = checked.reduce((rest, each) => rest.replace(each.text, ""), prompt);
    [prompted, session.typed, queued] = [true, undefined, queued.filter(each => !checked.includes(each))];
    await session.ready;
    const reply = checked.length && !text.trim() ? {} : await session.checkPrompt({ text, typed }, signal);
    if (reply.block != null) return signal.aborted ? undefined : dropPrompt(session, prompt);
    const context = [...checked, reply].map(each => each.context).filter(Boolean).join("\n");
    return context ? { message: hidden(context) } : undefined;
  }, (session, { prompt }) => dropPrompt(session, prompt));

  observe("agent_start", session => {
    clearTimeout(idle);
    [running, session.stopOwed] = [true, !session.agent];
  });

  observe("agent_end", (session, event) => {
    running = !session.ctx.isIdle() && Boolean(event.willContinue);
    clearTimeout(idle);
    if (!session.terminal || event.willContinue) return;
    const waiting = { type: "idle_prompt", message: "Claude is waiting for your input" };
    idle = setTimeout(() => session.ctx.isIdle() && bridge.request(session, "notification", waiting), IDLE_MS).unref();
  });

  observe("message_end", (session, { message }) => {
    if (!["user", "assistant", "toolResult"].includes(message.role)) return;
    const sent = slim(message);
    if (message.role === "assistant") sent.content = sent.content.map((block: any) => (block.name?.startsWith("mcp__") ? { ...block, facts: session.facts(block.name) } : block));
    bridge.observe(session, [sent]);
    if (message.role === "user") bridge.flush(); // a guard may look for the prompt in the transcript
  });

  decide("session_stop", async (session, event) => {
    const { block } = await session.stop(event.last_assistant_message, event.messages, event.signal);
    return block ? { decision: "block", reason: block } : undefined;
  });

  // Tools

  let halting = false;
  let betweenRequests = false;
  const batches = new Map<string, string>();

  // `context` is the one awaited event between a batch's results and the next request.
  // omp copies the whole conversation for it, so it is subscribed only when needed.
  function afterTools(session: OmpSession, reply: Reply): void {
    halting ||= reply.halt != null;
    if (betweenRequests || !(halting || session.wants("PostToolBatch"))) return;
    betweenRequests = true;
    decide("context", async (session, { messages }) => {
      const at = messages.findLastIndex((message: any) => message.role === "assistant");
      const results = messages.slice(at + 1).filter((message: any) => message.role === "toolResult");
      const last = results.at(-1)?.toolCallId;
      if (last && !batches.has(last) && !halting) {
        const calls = messages[at].content.filter((block: any) => block.type === "toolCall").map(({ id, name, arguments: { i, ...input } }: any) => {
          const content = results.find((result: any) => result.toolCallId === id)?.content ?? [];
          return { id, tool: name, input, facts: session.facts(name), text: content.map((block: any) => block.text ?? "").join("\n") };
        });
        const { context, halt } = await session.request("batch", { calls });
        batches.set(last, context ?? "");
        halting = halt != null;
      }
      if (halting) {
        halting = false;
        if (last) batches.set(last, batches.get(last) ?? "");
        session.endTurn();
      }
      const told = (message: any) => resultContent(message.content, { context: batches.get(message.toolCallId) });
      return { messages: messages.map((message: any) => ({ ...message, ...told(message) })) };
    });
  }

  decide("tool_call", async (session, { toolName, toolCallId, input }) => {
    const reply = await session.toolCall("tool_call", toolName, toolCallId, input);
    afterTools(session, reply);
    return reply.block != null ? { block: true, reason: reply.block } : reply.input ? { input: reply.input } : undefined;
  }, session => (session.cancel(), { block: true, reason: TOO_LONG }));

  decide("tool_result", async (session, { toolName, toolCallId, input, content, details, isError }) => {
    const text = content.filter((block: any) => block.type === "text");
    const kept = toolName === "edit" || toolName === "read" ? undefined : details; // these hold whole files
    const reply = await session.request("tool_result", { tool: toolName, id: toolCallId, input, facts: session.facts(toolName), content: text, details: kept, isError });
    afterTools(session, reply);
    if (!toolCallId.startsWith("js-")) return resultContent(content, reply);
    // A call made from `eval` returns its text to code, not to the model.
    session.deliver(reply.context);
    return resultContent(content, { output: reply.output });
  });

  observe("tool_approval_requested", (session, { toolName }) => {
    const asking = { type: "permission_prompt", message: `Claude needs your permission to use ${toolName}` };
    if (session.ctx.hasUI) void session.request("notification", asking);
  });

  // Compaction

  let automatic = false;
  // When one method of automatic compaction falls back to another, omp asks again about the same compaction.
  let verdict: Promise<Reply> | undefined;
  observe("auto_compaction_start", () => (automatic = true));
  observe("auto_compaction_end", (_, event) => {
    automatic = false;
    if (!event.errorMessage && !event.skipped) verdict = undefined;
  });
  observe("turn_start", () => (verdict = undefined));

  decide("session_before_compact", async (session, event) => {
    const trigger = automatic ? "auto" : "manual";
    const ask = () => session.request("before_compact", { trigger, instructions: event.customInstructions, recent: session.recent(session.history()) }, event.signal);
    const { block } = await (verdict ??= ask());
    if (block == null) return undefined;
    if (!automatic) verdict = undefined;
    return { cancel: true };
  });

  pi.on("session.compacting", serving(async () => {
    const instructions = (await verdict)?.context;
    return instructions ? { context: [instructions] } : undefined;
  }));

  decide("session_compact", async (session, event) => {
    verdict = undefined;
    const reply = await session.request("compacted", { trigger: automatic ? "auto" : "manual", summary: event.compactionEntry?.summary });
    session.deliver(reply.context);
  });
}

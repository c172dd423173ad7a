// The pi extension. pi puts no time limit on a handler, and has no subagents or approval prompt of its own.
import { launchEnvironment } from "./environment.ts";
import { hidden, resultContent, Session, slim } from "./session.ts";
import { type Install, type Reply, shared, worker } from "./worker.ts";

const SOURCES: Record<string, string> = { new: "clear", resume: "resume", fork: "fork" };

export default function (pi: any, install: Install): void {
  const bridge = worker("pi", install, () => launchEnvironment(process.cwd()));
  let session: Session | undefined;
  let context: string[] = [];
  let halting = false;

  // pi loads its extensions anew for each session, and calls every installed copy. The first serves.
  pi.on("session_start", (event: any, ctx: any) => {
    if (shared.serving) return;
    shared.serving = session = new Session(pi, ctx, bridge);
    const forked = Date.parse(ctx.sessionManager.getHeader?.()?.timestamp) >= performance.timeOrigin - 1000;
    const source = SOURCES[event.reason] ?? (!session.history().length ? "startup" : forked ? "fork" : "resume");
    if (event.reason !== "reload") session.open({ source });
  });

  function on(name: string, work: (session: Session, event: any, signal?: AbortSignal) => unknown): void {
    pi.on(name, (event: any, ctx: any) => {
      if (!session) return undefined;
      session.ctx = ctx;
      return work(session, event, event.signal ?? ctx.signal);
    });
  }

  on("session_shutdown", async (session, { reason }) => {
    shared.serving = undefined;
    if (reason === "reload") return;
    const why = reason === "new" ? "clear" : reason !== "quit" ? "resume" : session.terminal ? "prompt_input_exit" : "other";
    await bridge.request(session, "end", { reason: why, keep: Boolean(session.ctx.sessionManager.getSessionFile()) });
    if (reason === "quit") bridge.close();
  });

  on("input", async (session, { text, streamingBehavior }) => {
    await session.ready;
    const reply = await session.request("prompt", { text: text.startsWith("/skill:") ? "" : text, typed: text });
    if (reply.block != null) return { action: "handled" };
    if (reply.context && streamingBehavior) pi.sendMessage(hidden(reply.context), { deliverAs: streamingBehavior });
    else if (reply.context) context.push(reply.context);
  });

  on("before_agent_start", () => {
    halting = false;
    return context.length ? { message: hidden(context.splice(0).join("\n")) } : undefined;
  });

  on("message_end", (session, { message }) => {
    bridge.observe(session, [slim(message)]);
    if (message.role === "user") bridge.flush(); // a guard may look for the prompt in the transcript
  });

  on("tool_call", async (session, event, signal) => {
    await session.ready;
    const reply = await session.request("tool_call", { tool: event.toolName, id: event.toolCallId, input: event.input }, signal);
    halting ||= reply.halt != null;
    if (reply.block != null) return { block: true, reason: reply.block, terminate: halting };
    if (!reply.input) return undefined;
    // pi ignores a returned input.
    for (const key of Object.keys(event.input)) delete event.input[key];
    Object.assign(event.input, reply.input);
  });

  on("tool_result", async (session, { toolName, toolCallId, input, content, isError }, signal) => {
    const reply: Reply = await session.request("tool_result", { tool: toolName, id: toolCallId, input, content: slim({ content }).content, isError }, signal);
    halting ||= reply.halt != null;
    return resultContent(content, reply);
  });

  on("turn_end", session => void (halting && session.ctx.abort()));

  on("agent_before_settle", async (session, event) => {
    const last = session.history().findLast(message => message.role === "assistant");
    if (halting || !last || last.stopReason === "aborted") return undefined;
    const error = last.stopReason === "error" ? last.errorMessage || "unknown error" : undefined;
    const { block } = await session.request("stop", { content: last.content, error });
    return block ? { continue: true, entries: [...event.entries, { type: "custom_message", ...hidden(block) }] } : undefined;
  });

  const trigger = (event: any) => (event.reason === "manual" ? "manual" : "auto");

  on("session_before_compact", async (session, event, signal) => {
    const { block } = await session.request("before_compact", { trigger: trigger(event), instructions: event.customInstructions }, signal);
    return block == null ? undefined : { cancel: true };
  });

  on("session_compact", async (session, event) => {
    const reply = await session.request("compacted", { trigger: trigger(event), summary: event.compactionEntry?.summary });
    if (reply.context) pi.sendMessage(hidden(reply.context), { deliverAs: session.ctx.isIdle() ? "nextTurn" : "steer" });
  });

  if (!shared.serving) {
    pi.registerCommand("hooks", {
      description: "List Claude Code hooks, their state and last result (ompbridge)",
      handler: () => shared.serving?.request("overview"),
    });
  }
}

// The start, end and compaction of an omp conversation.
import { setTimeout as sleep } from "node:timers/promises";
import type { Subscriber } from "./events.ts";
import type { OmpSession } from "./session.ts";
import type { Reply, StartSource, Trigger } from "../protocol.ts";

const SHUTDOWN_MS = 1_800; // omp allows 2 s
const SWITCHES: Record<string, StartSource> = { new: "clear", fork: "fork" };

function sourceOf(session: OmpSession): StartSource {
  if (!session.history().length) return "startup";
  const hasParent = session.ctx.sessionManager.getHeader?.()?.parentSession;
  return hasParent && session.isNew ? "fork" : "resume";
}

function reopen(session: OmpSession, source: StartSource): void {
  if (session.agent) return;
  const ended = session.worker.request(session, "end", { reason: source === "clear" ? "clear" : "resume" });
  session.id = session.ctx.sessionManager.getSessionId();
  session.open(() => ({ source }), ended);
}

// /clear has no event; all it leaves is an entry.
async function watchClear(session: OmpSession): Promise<void> {
  const count = () => session.ctx.sessionManager.getEntries().filter(entry => entry.type === "reset_boundary").length;
  const before = count();
  for (let n = 0; n < 100 && count() === before; n++) await sleep(20);
  if (count() > before) reopen(session, "clear");
}

async function end(session: OmpSession): Promise<void> {
  const keep = session.saved;
  const deadline = sleep(SHUTDOWN_MS, undefined, { ref: false });
  const halfway = sleep(SHUTDOWN_MS / 2, undefined, { ref: false });
  const stopped = session.ready.then(() => (session.ctx.hasUI ? undefined : session.stopIfOwed()));
  await Promise.race([stopped, halfway]);
  const reason = session.terminal ? "prompt_input_exit" : "other";
  await Promise.race([session.worker.request(session, "end", { reason, keep }), deadline]);
}

export function followConversations(omp: Subscriber): void {
  omp.observe("session_start", session => {
    if (session.agent) return;
    const source = sourceOf(session);
    session.open(() => ({ source, missing: session.missing() }), session.prepare());
  });
  omp.observe("session_switch", (session, { reason }) => reopen(session, SWITCHES[reason] ?? "resume"));
  omp.observe("session_branch", session => reopen(session, "fork"));
  omp.observe("input", (session, { text }) => /^\/clear\s*$/.test(text) && watchClear(session));
  omp.answer("session_shutdown", async session => {
    session.cancel();
    if (session.agent) return;
    await end(session);
    if (omp.isMain(session)) session.worker.close();
  });
}

export function followCompaction(omp: Subscriber): void {
  let trigger: Trigger = "manual";
  // When one method of automatic compaction falls back to another, omp asks again about the same compaction.
  let verdict: Promise<Reply> | undefined;

  omp.observe("auto_compaction_start", () => {
    trigger = "auto";
  });

  omp.observe("auto_compaction_end", (_, { errorMessage, skipped }) => {
    trigger = "manual";
    if (!errorMessage && !skipped) verdict = undefined;
  });

  omp.observe("turn_start", () => {
    verdict = undefined;
  });

  omp.decide("session_before_compact", async (session, { customInstructions, signal }) => {
    const compaction = { trigger, instructions: customInstructions, recent: session.recent(session.history()) };
    verdict ??= session.request("before_compact", compaction, signal);
    const { block } = await verdict;
    if (block === undefined) return undefined;
    if (trigger === "manual") verdict = undefined;
    return { cancel: true };
  });

  omp.answer("session.compacting", async () => {
    const instructions = (await verdict)?.context;
    return instructions ? { context: [instructions] } : undefined;
  });

  omp.decide("session_compact", async (session, { compactionEntry }) => {
    verdict = undefined;
    const reply = await session.request("compacted", { trigger, summary: compactionEntry?.summary });
    session.deliver(reply.context);
  });
}

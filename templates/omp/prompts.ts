// An omp turn: its prompt, its messages and its end.
import { attempt } from "../environment.ts";
import type { OmpEvents } from "./api.ts";
import type { Subscriber } from "./events.ts";
import type { OmpSession } from "./session.ts";
import { setting } from "./settings.ts";
import { blocksOf, isCall, joinLines, type Message, notice, type Reply } from "../protocol.ts";
import { hidden } from "../session.ts";

const IDLE_MS = 60_000;
const RECORDED_ROLES = ["user", "assistant", "toolResult"];

// A prompt that was typed during a run, and has passed the hooks.
interface Queued {
  text: string;
  context?: string;
}

function dropPrompt(session: OmpSession, prompt: string): void {
  session.endTurn();
  // An aborted follow-up would stay queued, and be offered again at the end of every run.
  const queues = attempt(() => session.inner?.clearQueue()) ?? {};
  const others = Object.values(queues).flat().filter(each => !prompt.includes(each.text));
  if (!others.length) return;
  const listed = others.map(each => JSON.stringify(each.text)).join(", ");
  session.tell(notice(`send these again, as they were queued behind the blocked prompt: ${listed}`));
}

// With the original names of its MCP calls.
function withFacts(session: OmpSession, message: Message): Message {
  if (message.role !== "assistant") return message;
  const content = blocksOf(message.content).map(block => {
    return isCall(block) && block.name.startsWith("mcp__") ? { ...block, facts: session.facts(block.name) } : block;
  });
  return { ...message, content };
}

function notifyIdle(session: OmpSession): void {
  if (!session.ctx.isIdle()) return;
  void session.worker.request(session, "notification", { type: "idle_prompt", message: "Claude is waiting for your input" });
}

export function followPrompts(omp: Subscriber): void {
  let running = false;
  let prompted = false;
  let idle: NodeJS.Timeout | undefined;
  let queued: Queued[] = [];

  // A prompt typed during a run is checked at once: blocking it later would end the run as well.
  async function checkTyped(session: OmpSession, text: string): Promise<object | undefined> {
    const { block, context } = await session.request("prompt", { text });
    if (block !== undefined) return { handled: true };
    queued.push({ text, context });
  }

  function onInput(session: OmpSession, { text }: { text: string }): unknown {
    clearTimeout(idle);
    const isPrompt = !/^\s*([/!$]|$)/.test(text);
    return running && isPrompt ? checkTyped(session, text) : undefined;
  }

  async function onPrompt(session: OmpSession, { prompt }: { prompt: string }): Promise<object | undefined> {
    await session.prepare();
    omp.relay.settle(setting(session.inner?.settings, "extensionHandlers.toolCallTimeoutMs"));
    if (session.agent && prompted) return undefined;
    prompted = true;
    const { typed } = session;
    const { signal } = session.turn;
    session.typed = undefined;
    const checked = queued.filter(each => prompt.includes(each.text));
    queued = queued.filter(each => !checked.includes(each));
    const text = checked.reduce((rest, each) => rest.replace(each.text, ""), prompt);
    await session.ready;
    const allChecked = checked.length > 0 && !text.trim();
    const reply: Reply = allChecked ? {} : await session.checkPrompt({ text, typed }, signal);
    if (reply.block !== undefined) {
      if (!signal.aborted) dropPrompt(session, prompt);
      return undefined;
    }
    const model = reply.model ?? reply.wished_model;
    if (model) await session.useModel(model, !reply.model);
    const context = joinLines([...checked, reply].map(each => each.context));
    return context ? { message: hidden(context) } : undefined;
  }

  // omp begins each turn with its own system prompt again.
  async function onTurn(session: OmpSession, event: OmpEvents["before_agent_start"]): Promise<object | undefined> {
    const result = await onPrompt(session, event);
    const added = await session.instructions.after(event.systemPrompt, session.worker, session);
    return added.length ? { ...result, systemPrompt: [...event.systemPrompt, ...added] } : result;
  }

  omp.decide("input", onInput, () => ({ handled: true }));
  omp.decide("before_agent_start", onTurn, (session, { prompt }) => dropPrompt(session, prompt));

  omp.observe("agent_start", session => {
    clearTimeout(idle);
    running = true;
    session.stopOwed = true;
  });

  omp.answer("agent_end", async (session, { willContinue }) => {
    running = !session.ctx.isIdle() && Boolean(willContinue);
    clearTimeout(idle);
    if (session.terminal && !willContinue) idle = setTimeout(notifyIdle, IDLE_MS, session).unref();
    if (!willContinue) await session.restoreModel();
  });

  omp.observe("message_start", (session, { message }) => session.onShown(message));

  omp.observe("message_end", (session, { message }) => {
    if (RECORDED_ROLES.includes(message.role)) session.observe(withFacts(session, message));
  });

  omp.decide("session_stop", async (session, event) => {
    const { block } = await session.stop(event.last_assistant_message, event.messages, event.signal);
    return block ? { decision: "block", reason: block } : undefined;
  });
}

// omp's tool calls: before each, after each, and after a whole batch.
import type { AgentMessage, ToolCallEvent, ToolResultEvent } from "../extension-api.ts";
import type { Subscriber } from "./events.ts";
import type { OmpSession } from "./session.ts";
import { blocksOf, type FinishedCall, isCall, isText, type Reply } from "../protocol.ts";
import { resultContent } from "../session.ts";

const TOO_LONG = "The user's hooks had not answered when omp stopped waiting, so this is blocked.";
// The details of these hold whole files.
const WITHOUT_DETAILS = ["edit", "read"];

// The calls of the last reply, once they have results. The batch is known by its last result.
function lastBatch(session: OmpSession, messages: AgentMessage[]): { id?: string; calls: FinishedCall[] } {
  const at = messages.findLastIndex(message => message.role === "assistant");
  const results = messages.slice(at + 1).filter(message => message.role === "toolResult");
  const calls = blocksOf(messages[at]?.content).filter(isCall).map(({ id, name, arguments: given }) => {
    const { i: _intent, ...input } = given;
    const result = results.find(each => each.toolCallId === id);
    return { id, tool: name, input, facts: session.facts(name), content: blocksOf(result?.content).filter(isText) };
  });
  return { id: results.at(-1)?.toolCallId, calls };
}

// omp takes a changed result for a success, unless told otherwise.
function withError({ isError }: ToolResultEvent, changed: object | undefined): object | undefined {
  return changed && { ...changed, isError };
}

export function followTools(omp: Subscriber): void {
  let halting = false;
  let followsBatches = false;
  // The context that hooks added to each batch. omp rebuilds the conversation for every request.
  const batches = new Map<string, string>();

  async function betweenRequests(session: OmpSession, { messages }: { messages: AgentMessage[] }): Promise<object> {
    const { id, calls } = lastBatch(session, messages);
    if (id && !batches.has(id)) {
      const reply: Reply = halting ? {} : await session.request("batch", { calls });
      batches.set(id, reply.context ?? "");
      halting ||= reply.halt !== undefined;
    }
    if (halting) {
      halting = false;
      session.endTurn();
    }
    return { messages: messages.map(withBatchContext) };
  }

  function withBatchContext(message: AgentMessage): AgentMessage {
    const context = batches.get(message.toolCallId ?? "");
    return { ...message, ...resultContent(blocksOf(message.content), { context }) };
  }

  // `context` is the one awaited event between a batch's results and the next request.
  // omp copies the whole conversation for it, so it is subscribed only when needed.
  function afterHooks(session: OmpSession, reply: Reply): void {
    halting ||= reply.halt !== undefined;
    if (followsBatches || !(halting || session.wants("PostToolBatch"))) return;
    followsBatches = true;
    omp.decide("context", betweenRequests);
  }

  async function onCall(session: OmpSession, { toolName, toolCallId, input }: ToolCallEvent): Promise<object | undefined> {
    session.calls.onLateReply = late => afterHooks(session, late);
    const reply = await session.toolCall(toolName, toolCallId, input);
    afterHooks(session, reply);
    if (reply.block !== undefined) return { block: true, reason: reply.block };
    return reply.input && { input: reply.input };
  }

  async function onResult(session: OmpSession, event: ToolResultEvent): Promise<object | undefined> {
    const { toolName, toolCallId, content } = event;
    const reply = await session.request("tool_result", {
      tool: toolName,
      id: toolCallId,
      input: event.input,
      facts: session.facts(toolName),
      content: content.filter(isText),
      details: WITHOUT_DETAILS.includes(toolName) ? undefined : event.details,
      isError: event.isError,
    });
    afterHooks(session, reply);
    if (!toolCallId.startsWith("js-")) return withError(event, resultContent(content, reply));
    // A call made from `eval` returns its text to code, not to the model.
    session.deliver(reply.context);
    return withError(event, resultContent(content, { output: reply.output }));
  }

  omp.decide("tool_call", onCall, session => {
    session.cancel();
    return { block: true, reason: TOO_LONG };
  });

  omp.decide("tool_result", onResult);

  omp.observe("turn_start", session => session.calls.onNewReply());

  omp.observe("tool_approval_requested", (session, { toolName }) => {
    const message = `Claude needs your permission to use ${toolName}`;
    if (session.ctx.hasUI) void session.request("notification", { type: "permission_prompt", message });
  });
}

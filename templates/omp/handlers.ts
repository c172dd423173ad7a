// The handlers that need omp itself: `mcp_tool` calls one of its MCP servers, and `agent` starts a conversation of its own.
import type { AgentSession, McpModule, Tool, ToolOutcome } from "./api.ts";
import { modelIn, previewEdit, wrap } from "./internals.ts";
import { supplied } from "./components.ts";
import type { OmpSession } from "./session.ts";
import { type Completion, type CompletionRequest, isText, type Json, textBlock, textOf, type ToolRequest } from "../protocol.ts";
import { resultContent, withDeadline } from "../session.ts";
import type { Peer } from "../worker.ts";

const VERDICT_TOOL = "StructuredOutput";
const AGENT_TOOLS = ["read", "grep", "glob", "bash", "write", "edit"];
const MAX_CALLS = 50;
const REMINDER = `Give your verdict now, by calling ${VERDICT_TOOL}.`;

// A handler names a plugin's server `plugin:name:server`.
function serverName(named: string): string {
  const carried = named.replace(/[^\w-]/g, "_");
  return supplied().offer?.servers[carried] ? carried : named;
}

export function callMcpTool(request: ToolRequest, cancelled: AbortSignal): Promise<Completion> {
  return withDeadline(request.seconds, cancelled, async signal => {
    const { MCPManager, callTool }: McpModule = await import("@oh-my-pi/pi-coding-agent/mcp" as string);
    const connection = await MCPManager.instance()?.waitForConnection(serverName(request.server));
    if (!connection) throw new Error(`the MCP server ${request.server} is not connected`);
    const result = await callTool(connection, request.tool, request.input, { signal });
    if (result.isError) throw new Error(textOf(result.content) || "the tool failed");
    return textOf(result.content);
  });
}

// The text is the verdict as JSON, or empty where the agent gave none.
export function runAgent(owner: OmpSession, request: CompletionRequest, cancelled: AbortSignal): Promise<Completion> {
  return withDeadline(request.seconds, cancelled, async signal => {
    const agent = new HookAgent(owner, signal);
    const session = await agent.create(request);
    const abort = () => void session.abort();
    signal.addEventListener("abort", abort);
    try {
      for (const text of [request.prompt, REMINDER]) {
        if (!agent.isOver && !signal.aborted) await session.prompt(text);
      }
      return agent.verdict ? JSON.stringify(agent.verdict) : "";
    } finally {
      signal.removeEventListener("abort", abort);
      await session.dispose?.();
    }
  });
}

class HookAgent {
  verdict?: Json;
  private id = `hook-${crypto.randomUUID().slice(0, 8)}`;
  private calls = 0;
  private owner: OmpSession;
  private signal: AbortSignal;
  private session?: AgentSession;

  constructor(owner: OmpSession, signal: AbortSignal) {
    this.owner = owner;
    this.signal = signal;
  }

  get isOver(): boolean {
    return this.verdict !== undefined || this.calls > MAX_CALLS;
  }

  async create({ system, model }: CompletionRequest): Promise<AgentSession> {
    const { pi, ctx, inner } = this.owner;
    const { session } = await pi.pi.createAgentSession({
      cwd: ctx.cwd,
      model: modelIn(ctx, model) ?? ctx.model,
      modelRegistry: ctx.modelRegistry,
      settings: inner?.settings, // with the user's own approval rules
      sessionManager: pi.pi.SessionManager.inMemory(),
      systemPrompt: [system],
      toolNames: [...AGENT_TOOLS, VERDICT_TOOL],
      customTools: [this.verdictTool()],
      restrictToolNames: true,
      allowRestrictedCustomTools: true,
      disableExtensionDiscovery: true,
      enableMCP: false,
      enableLsp: false,
      // Without these three, it would take the main agent's place in omp's registry.
      agentId: this.id,
      taskDepth: 1,
      parentTaskPrefix: this.id,
    });
    this.session = session;
    const tools = session.agent?.state?.tools;
    if (!tools) throw new Error("this omp does not let hooks and rules see an agent's calls");
    for (const tool of tools) if (tool.name !== VERDICT_TOOL) this.guard(tool);
    return session;
  }

  private verdictTool(): object {
    const properties = { ok: { type: "boolean" }, reason: { type: "string", description: "Why the condition is not met" } };
    return {
      name: VERDICT_TOOL,
      label: VERDICT_TOOL,
      description: "Give your verdict. This ends the conversation.",
      parameters: { type: "object", properties, required: ["ok"] },
      loadMode: "essential",
      approval: "read",
      execute: async (_: string, verdict: Json) => {
        this.verdict = verdict;
        void this.session?.abort(); // no further request is needed
        return { content: [textBlock("Noted.")] };
      },
    };
  }

  // No extension sees the calls of this session, so each tool is put behind the gate here.
  private guard(tool: Tool): void {
    wrap(tool, "execute", execute => async (id, given, ...rest) => {
      if (++this.calls > MAX_CALLS) void this.session?.abort();
      const { worker } = this.owner;
      const peer = this.peer(given);
      const call = { tool: tool.name, id, input: given };
      const admitted = await worker.request(peer, "tool_call", call, this.signal);
      if (admitted.block !== undefined) throw new Error(admitted.block);
      const input = admitted.input ?? given;
      const result = (await execute(id, input, ...rest)) as ToolOutcome;
      const details = ["edit", "read"].includes(tool.name) ? undefined : result.details;
      const finished = { ...call, input, content: result.content.filter(isText), details, isError: result.isError };
      return { ...result, ...resultContent(result.content, await worker.request(peer, "tool_result", finished, this.signal)) };
    });
  }

  private peer(input: Json): Peer {
    const { owner } = this;
    return {
      describe: () => ({ ...owner.describe(), dialogs: false, agent: { id: this.id, type: "hook" }, judging: true }),
      tell: message => owner.tell(message),
      answer: (question, signal) => {
        if (question.ask === "history") return [];
        return question.ask === "preview" ? previewEdit(owner.pi, this.session, owner.ctx.cwd, input) : owner.answer(question, signal);
      },
    };
  }
}

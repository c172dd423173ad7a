// What pi does not document: its session object, which holds the tools.
import { canChangeThings } from "../call-order.ts";
import type { Context } from "../extension-api.ts";
import type { Facts } from "../protocol.ts";

export interface InnerSession {
  agent: { state: { tools: { name: string; executionMode?: string }[] } };
  getToolDefinition?(name: string): { label?: string } | undefined;
}

interface PiModule {
  VERSION: string;
  AgentSession: { prototype: { getContextUsage(this: InnerSession): unknown } };
}

let version: string | undefined;

// pi shortens an MCP tool's name, and keeps the original in its label, `server/tool`. A server's name has no slash.
export function factsOf(session: InnerSession | undefined, name: string): Facts {
  const label = name.startsWith("mcp__") ? session?.getToolDefinition?.(name)?.label : undefined;
  const [, server, tool] = /^([^/]+)\/(.+)$/.exec(label ?? "") ?? [];
  return { version, server, tool };
}

// A context hands some calls on to its session, which is caught on the way.
export async function findSession(ctx: Context & { getContextUsage?(): unknown }): Promise<InnerSession | undefined> {
  let found: InnerSession | undefined;
  try {
    const { AgentSession, VERSION }: PiModule = await import("@earendil-works/pi-coding-agent" as string);
    version = VERSION;
    const original = AgentSession.prototype.getContextUsage;
    AgentSession.prototype.getContextUsage = function () {
      found = this;
    };
    try {
      ctx.getContextUsage?.();
    } finally {
      AgentSession.prototype.getContextUsage = original;
    }
  } catch {
    return undefined;
  }
  return found?.agent?.state?.tools ? found : undefined;
}

// pi fires `tool_call` for all calls of a reply before it runs any, unless one of their tools is marked like this.
export function runInOrder(session: InnerSession): void {
  for (const tool of session.agent.state.tools) {
    if (canChangeThings(tool.name)) tool.executionMode = "sequential";
  }
}

// The OpenCode plugin. It sends OpenCode's messages in the form that omp and pi use.
import { launchEnvironment } from "./environment.ts";
import { type Install, type Peer, shared, worker } from "./worker.ts";

interface Session extends Peer {
  id: string;
  parent?: Session;
  model?: string;
  ready: Promise<unknown>;
  turn: AbortController;
  prompted: boolean;
  halted: boolean;
  carried: string[];
}

function messagesOf({ info, parts }: any): object[] {
  const common = { timestamp: info.time.created, responseId: info.id };
  const texts = parts.filter((part: any) => part.type === "text" && !part.synthetic);
  if (info.role === "user") return [{ ...common, role: "user", content: texts }];
  if (!info.time.completed && !info.finish) return [];
  const tools = parts.filter((part: any) => part.type === "tool");
  const { input, output, reasoning, cache } = info.tokens;
  const usage = { input, output: output + reasoning, cacheRead: cache.read, cacheWrite: cache.write, cost: { total: info.cost } };
  const calls = tools.map((part: any) => ({ type: "toolCall", id: part.callID, name: part.tool, arguments: part.state.input }));
  const results = tools.map(({ callID, tool, state }: any) => (
    { timestamp: info.time.created, role: "toolResult", toolCallId: callID, toolName: tool, isError: state.status === "error", content: state.output ?? state.error }
  ));
  return [{ ...common, role: "assistant", model: info.modelID, provider: info.providerID, usage, content: [...texts, ...calls] }, ...results];
}

export default async function ({ client, directory }: any, install: Install): Promise<object> {
  const served: Set<string> = (shared.directories ??= new Set());
  if (served.has(directory)) return {}; // another copy has it
  served.add(directory);
  const bridge = worker("opencode", install, () => launchEnvironment(directory));
  const sessions = new Map<string, Promise<Session>>();
  const started = new Map<string, object>();
  const chores = new Set<Promise<unknown>>();
  const headless = process.argv.includes("run") || process.argv.includes("serve");
  let servers: string[] = [];

  const history = async (id: string, limit?: number): Promise<any[]> => (await client.session.messages({ path: { id }, query: { limit } })).data ?? [];

  function tell({ tell, text, level }: any): void {
    if (tell !== "notice") return;
    if (headless) console.error(text);
    else client.tui.showToast({ body: { message: text, variant: level ?? "warning", duration: 15_000 } }).catch(() => {});
  }

  async function open(id: string, type = "general"): Promise<Session> {
    const info = (await client.session.get({ path: { id } })).data;
    const above = info?.parentID ? await find(info.parentID) : undefined;
    const parent = above?.parent ?? above;
    const session: Session = {
      id, parent, tell, ready: Promise.resolve(), turn: new AbortController(), prompted: false, halted: false, carried: [],
      describe: () => ({ id: parent?.id ?? id, project: directory, cwd: directory, model: session.model, agent: parent && { id, type } }),
      answer: async question => (question.ask === "history" ? (await history(id)).flatMap(messagesOf) : null),
    };
    if (!parent) session.ready = bridge.request(session, "start", { source: (await history(id, 1)).length ? "resume" : "startup" });
    await session.ready;
    return session;
  }

  function find(id: string, type?: string): Promise<Session> {
    if (!sessions.has(id)) sessions.set(id, open(id, type));
    return sessions.get(id)!;
  }

  // OpenCode names an MCP tool `<server>_<tool>`.
  function facts(tool: string): object {
    const server = servers.find(name => tool.startsWith(`${name.replace(/[^\w-]/g, "_")}_`));
    return server ? { server, tool: tool.slice(server.length + 1) } : {};
  }

  function halt(session: Session, reason: string | null | undefined): void {
    session.halted ||= reason != null;
  }

  async function idle(id: string): Promise<void> {
    const session = await find(id);
    session.turn.abort();
    session.turn = new AbortController();
    const latest = await history(id, 4);
    const last = latest.findLast(each => each.info.role === "assistant");
    const recent = latest.flatMap(messagesOf);
    if (!session.prompted || session.halted || !last || last.info.error) return bridge.observe(session, recent);
    session.prompted = false;
    const { block } = await bridge.request(session, "stop", { content: last.parts.filter((part: any) => part.type === "text"), recent });
    if (!block) return;
    if (session.parent || process.argv.includes("run")) {
      return tell({ tell: "notice", text: "ompbridge: a Stop hook asked the agent to go on, which OpenCode cannot do here." });
    }
    const model = { providerID: last.info.providerID, modelID: last.info.modelID };
    await client.session.promptAsync({ path: { id }, body: { model, agent: last.info.agent, parts: [{ type: "text", text: block }] } });
  }

  async function observe({ type, properties }: any): Promise<void> {
    const { part, info, sessionID } = properties ?? {};
    if (type === "session.idle" && sessions.has(sessionID)) await idle(sessionID);
    if (type === "session.compacted") {
      const session = await find(sessionID);
      const summary = (await history(sessionID, 4)).findLast(each => each.info.summary === true)?.parts.find((each: any) => each.type === "text");
      const { context } = await bridge.request(session, "compacted", { trigger: "auto", summary: summary?.text });
      if (context) session.carried.push(context);
    }
    if (type === "message.updated" && info.role === "assistant" && info.time.completed) {
      bridge.observe(await find(info.sessionID), (await history(info.sessionID, 3)).flatMap(messagesOf));
    }
    // A tool that throws skips `tool.execute.after`.
    if (type === "message.part.updated" && part.state?.status === "error" && started.has(part.callID)) {
      const [call, session] = [started.get(part.callID), find(part.sessionID)];
      started.delete(part.callID);
      const { context } = await bridge.request(await session, "tool_result", { ...call, content: part.state.error, isError: true });
      if (context) (await session).carried.push(context);
    }
  }

  return {
    config: async (config: any) => void (servers = Object.keys(config.mcp ?? {}).sort((a, b) => b.length - a.length)),

    "chat.message": async (input: any, { message, parts }: any) => {
      const session = await find(input.sessionID, input.agent);
      const text = parts.filter((part: any) => part.type === "text" && !part.synthetic).map((part: any) => part.text).join("\n");
      [session.model, session.halted] = [message.model?.modelID, false];
      const reply = await bridge.request(session, "prompt", { text });
      if (reply.block != null) throw new Error(reply.block);
      session.prompted = true;
      const context = [...session.carried.splice(0), reply.context].filter(Boolean).join("\n");
      const id = `${parts.at(-1)?.id ?? "prt_"}h`;
      if (context) parts.push({ id, sessionID: input.sessionID, messageID: message.id, type: "text", text: context, synthetic: true });
    },

    // The last moment before a model request, and so where a turn can be ended.
    "chat.params": async (input: any) => {
      if (!(await sessions.get(input.sessionID))?.halted) return;
      await Promise.race([client.session.abort({ path: { id: input.sessionID } }), new Promise(resolve => setTimeout(resolve, 1000))]);
    },

    "tool.execute.before": async ({ tool, sessionID, callID }: any, { args }: any) => {
      const session = await find(sessionID);
      const call = { tool, id: callID, input: args, facts: facts(tool) };
      const reply = await bridge.request(session, "tool_call", call, session.turn.signal);
      halt(session, reply.halt);
      if (reply.block != null) throw new Error(reply.block);
      started.set(callID, call);
      if (!reply.input) return;
      // OpenCode ignores a new object.
      for (const key of Object.keys(args)) delete args[key];
      Object.assign(args, reply.input);
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }: any, result: any) => {
      const session = await find(sessionID);
      started.delete(callID);
      if (tool === "task") await Promise.all(chores); // SubagentStop comes first
      const details = { exit: result.metadata?.exit };
      const reply = await bridge.request(session, "tool_result", { tool, id: callID, input: args, facts: facts(tool), content: result.output ?? result.content, details });
      halt(session, reply.halt);
      const added = [reply.context, ...session.carried.splice(0)].filter(Boolean);
      if (typeof result.output === "string") result.output = [reply.output ?? result.output, ...added].join("\n");
      else if (result.content) {
        const blocks = (texts: unknown[]) => texts.map(text => ({ type: "text", text }));
        result.content = [...(reply.output == null ? result.content : blocks([reply.output])), ...blocks(added)];
      }
    },

    "experimental.session.compacting": async ({ sessionID }: any, output: any) => {
      const { block, context } = await bridge.request(await find(sessionID), "before_compact", { trigger: "auto" });
      if (block != null) throw new Error(block);
      if (context) output.context.push(context);
    },

    // OpenCode does not wait for this handler, so `dispose` does.
    event: async ({ event }: any) => {
      const chore = observe(event).catch(error => tell({ tell: "notice", text: `ompbridge: ${event.type} was not passed on (${error}).` }));
      chores.add(chore);
      await chore;
      chores.delete(chore);
    },

    dispose: async () => {
      await Promise.all(chores);
      for (const session of await Promise.all(sessions.values())) if (!session.parent) await bridge.request(session, "end", { reason: "other" });
      served.delete(directory);
      if (!served.size) bridge.close();
    },
  };
}

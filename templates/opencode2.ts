// The plugin for OpenCode 2.
import { setTimeout as sleep } from "node:timers/promises";
import { launchEnvironment } from "./environment.ts";
import { describesWorkspace, mcpFacts } from "./opencode/api.ts";
import { addToEditors, asTyped } from "./opencode/components.ts";
import { type BusEvent, type Context, FACTS, type FinishedUse, type InSession } from "./opencode2/api.ts";
import type { BackgroundWork, ModelRequest, ShellOutput, ToolUse } from "./opencode2/api.ts";
import { OpenCode2Session } from "./opencode2/session.ts";
import { partsFor } from "./components.ts";
import { type Call, type Facts, isText, type Job, joinLines, type Json, notice, type Reply, textBlock } from "./protocol.ts";
import { type Install, type Peer, sharedState, type Worker, worker } from "./worker.ts";

// The tools that are sure to consult OpenCode's permissions, which is where a call can be made to ask.
const ASKING_TOOLS = ["read", "write", "edit", "patch", "webfetch", "subagent"];
const ASKING_COMMAND = /^\s*(?!(cd|pushd|popd|export|declare|local|unset)\b)[\w./-]+(\s|$)/;

export async function setup(ctx: Context, install: Install): Promise<(() => Promise<void>) | undefined> {
  const { directory } = ctx.location;
  const shared = sharedState<{ directories: Set<string> }>();
  const served = (shared.directories ??= new Set());
  if (served.has(directory)) return undefined; // another copy has it
  served.add(directory);
  const bridge = worker("opencode", install, () => launchEnvironment(directory));
  const plugin = new Plugin(ctx, bridge);
  await plugin.subscribe();
  const offer = await partsFor(bridge, directory);
  plugin.commands = new Set(offer?.commands.map(command => command.name));
  // An error here would make OpenCode drop the whole plugin, guards and all.
  if (offer) await addToEditors(ctx, offer).catch(error => console.error(`ompbridge: plugins' parts were not added (${error}).`));
  return async () => {
    served.delete(directory);
    await plugin.end();
    if (!served.size) bridge.close();
  };
}

class Plugin {
  commands = new Set<string>(); // those that are carried
  private ctx: Context;
  private worker: Worker;
  private sessions = new Map<string, Promise<OpenCode2Session>>();
  private asked = new Map<string, string>(); // the reason, by call
  private variables = new Map<string, Record<string, string>>(); // by command
  private inCode = new Set<string>(); // calls of `execute` that are under way
  private listening = new AbortController();

  constructor(ctx: Context, worker: Worker) {
    this.ctx = ctx;
    this.worker = worker;
  }

  async subscribe(): Promise<void> {
    const { session, tool, permission, shell } = this.ctx;
    await tool.hook("execute.before", use => this.beforeTool(use));
    await tool.hook("execute.after", use => this.afterTool(use));
    await permission.hook("evaluate", event => {
      const reason = this.asked.get(event.source?.id ?? "");
      if (reason !== undefined && event.effect !== "deny") Object.assign(event, { effect: "ask", message: reason });
    });
    await shell.hook("create.before", ({ command, env }) => void Object.assign(env, this.variables.get(command)));
    await session.hook("prompt", event => this.onPrompt(event, asTyped(event.prompt.text, this.commands)));
    await session.hook("context", request => this.beforeRequest(request));
    await session.hook("compaction", request => this.beforeCompaction(request));
    await session.hook("experimental.idle", async ({ sessionID, background = [] }) => {
      await (await this.session(sessionID)).stop(background.map(jobOf));
    });
    void this.listen();
  }

  private session(id: string): Promise<OpenCode2Session> {
    const session = this.sessions.get(id) ?? this.open(id);
    this.sessions.set(id, session);
    session.catch(() => this.sessions.delete(id));
    return session;
  }

  private async open(sessionID: string): Promise<OpenCode2Session> {
    const { parentID, agent, model } = await this.ctx.session.get({ sessionID });
    const above = parentID ? await this.session(parentID) : undefined;
    const session = new OpenCode2Session(this.ctx, this.worker, sessionID, agent ?? "general", above?.parent ?? above);
    session.model = model;
    if (!above) await session.start();
    return session;
  }

  private async onPrompt({ sessionID }: InSession, text: string): Promise<void> {
    const session = await this.session(sessionID);
    session.beginTurn();
    const reply = await session.request("prompt", { text });
    if (reply.block !== undefined) {
      await session.endTurn();
      throw new Error(reply.block);
    }
    const model = reply.model ?? reply.wished_model;
    if (model) await session.useModel(model, !reply.model);
    await session.showNotices();
    const context = joinLines([...session.carried.splice(0), reply.context]);
    if (context) await this.ctx.session.synthetic({ sessionID, text: context, resume: false });
  }

  // The last moment before a model request, and so where a turn can be ended.
  private async beforeRequest(request: ModelRequest): Promise<void> {
    const { sessionID } = request;
    const session = await this.session(sessionID);
    session.model = request.model;
    session.order.clear();
    await session.record();
    if (session.halted) await Promise.race([this.ctx.session.interrupt({ sessionID }), sleep(1000)]);
    await session.compacted;
    request.messages = await session.forModel(request.messages);
    const system = request.system.filter(isText).map(block => block.text);
    const instructions = describesWorkspace(system) ? await session.instructions.after(system, this.worker, session) : [];
    request.system.push(...[...instructions, ...session.carried].map(textBlock));
  }

  private async beforeCompaction(request: ModelRequest): Promise<void> {
    const session = await this.session(request.sessionID);
    request.messages = await session.forModel(request.messages);
    const { context } = await session.request("before_compact", { trigger: "auto", unavoidable: true });
    if (context) request.system.push(textBlock(context));
  }

  private async facts(tool: string): Promise<Facts> {
    const servers = tool.includes("_") ? (await this.ctx.mcp.list()).data.map(each => each.name) : [];
    return { ...FACTS, ...mcpFacts(tool, servers) };
  }

  private async beforeTool(use: ToolUse): Promise<void> {
    const { tool, id, input } = use;
    const session = await this.session(use.sessionID);
    await session.order.enter(id, tool, () => this.worker.wantsNow(session, "PreToolUse"));
    const call: Call = { tool, id, input, facts: await this.facts(tool), env: "variables" };
    const asks = session.hasUser && canAsk(call);
    const peer: Peer = {
      describe: () => ({ ...session.describe(), asks }),
      tell: message => session.tell(message),
      answer: (question, signal) => session.answer(question, signal),
    };
    const reply = await this.worker.request(peer, "tool_call", call, session.turn.signal);
    await this.apply(session, reply);
    if (reply.block !== undefined) {
      if (!this.inCode.has(id)) session.order.leave(id);
      throw new Error(reply.block);
    }
    use.input = reply.input ?? input;
    if (tool === "execute") this.inCode.add(id);
    if (reply.ask !== undefined) this.asked.set(id, reply.ask);
    if (reply.env) this.variables.set(`${use.input.command}`, reply.env);
  }

  private async afterTool(use: FinishedUse): Promise<void> {
    const { tool, id, input } = use;
    const session = await this.session(use.sessionID);
    if (tool === "execute") this.inCode.delete(id);
    this.asked.delete(id);
    this.variables.delete(`${input?.command}`);
    const reply = await session.request("tool_result", { tool, id, input, facts: await this.facts(tool), ...outcomeOf(use) });
    await this.apply(session, reply);
    if (reply.context) session.carried.push(reply.context);
    // A call made from code returns its result to that code, so its context goes with the result of the code.
    const added = this.inCode.has(id) ? [] : session.carried.splice(0);
    if (!this.inCode.has(id)) session.order.leave(id);
    if (use.status === "error") {
      use.error.message = joinLines([reply.output ?? use.error.message, ...added]);
    } else if (reply.output !== undefined) {
      use.result = { ...use.result, content: [reply.output, ...added].map(textBlock) };
      if (this.inCode.has(id)) use.result.output = reply.output;
    } else if (added.length) {
      use.result = { ...use.result, content: [...(use.result.content ?? []), ...added.map(textBlock)] };
    }
  }

  private async apply(session: OpenCode2Session, reply: Reply): Promise<void> {
    session.halted ||= reply.halt !== undefined;
    await (session.parent ?? session).showNotices();
  }

  private async listen(): Promise<void> {
    try {
      for await (const event of this.ctx.event.subscribe({ signal: this.listening.signal })) {
        const session = await this.sessions.get(event.data?.sessionID ?? "")?.catch(() => undefined);
        if (session) this.onEvent(session, event).catch(error => session.tell(notice(`${event.type} was not passed on (${error}).`)));
      }
    } catch {
      // The stream ends with the plugin. Hooks and guards do not depend on it.
    }
  }

  private async onEvent(session: OpenCode2Session, { type, data }: BusEvent): Promise<void> {
    if (type === "session.tool.failed") session.order.leave(data?.id ?? ""); // as when its permission is refused
    if (type === "session.compaction.ended") {
      const trigger = data?.reason === "manual" ? "manual" : "auto";
      session.instructions.forget();
      const told = session.request("compacted", { trigger, summary: data?.text });
      session.compacted = told.then(({ context }) => context && session.carried.push(context));
    }
    if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) {
      await session.endTurn();
      await session.record();
    }
  }

  async end(): Promise<void> {
    this.listening.abort();
    for (const opened of await Promise.allSettled(this.sessions.values())) {
      if (opened.status === "rejected" || opened.value.parent) continue;
      opened.value.beginTurn();
      await opened.value.request("end", { reason: "other" });
      await opened.value.endTurn().catch(() => {});
    }
  }
}

function jobOf({ kind, shellID, command, description }: BackgroundWork): Job {
  return { id: shellID ?? "", type: kind === "subagent" ? "task" : kind, label: command ?? description };
}

function canAsk({ tool, input, facts }: Call): boolean {
  return ASKING_TOOLS.includes(tool) || Boolean(facts?.server) || (tool === "shell" && ASKING_COMMAND.test(`${input.command}`));
}

function outcomeOf(use: FinishedUse): Json {
  if (use.status === "error") return { content: use.error.message, isError: true };
  const { content, output, metadata } = use.result;
  if (use.tool !== "shell") return { content };
  const shell = (output ?? {}) as ShellOutput;
  const job = shell.status === "running" ? shell.shellID : undefined;
  return { content, details: { exit: metadata?.exit, output: shell.output, job } };
}

// The plugin for OpenCode 1. OpenCode 2 calls `setup` instead.
import { setTimeout as sleep } from "node:timers/promises";
import { launchEnvironment } from "./environment.ts";
import type { BusEvent, Client, InSession, MessageInfo, ModelName, Part, ToolOutput, ToolUse } from "./opencode/api.ts";
import { describesWorkspace, isTextPart, mcpFacts, writtenTexts } from "./opencode/api.ts";
import { addToConfig, asTyped, type Config } from "./opencode/components.ts";
import { Replies } from "./opencode/replies.ts";
import { endQuestions, type Instance, OpenCodeSession, show } from "./opencode/session.ts";
import { partsFor } from "./components.ts";
import { type Call, joinLines, type Json, notice, replaceInPlace, textBlock } from "./protocol.ts";
import { type Install, sharedState, worker } from "./worker.ts";

interface NewMessage {
  message: { id: string; model?: ModelName };
  parts: Part[];
}

export { setup } from "./opencode2.ts";

export interface Context {
  client: Client;
  directory: string;
}

export default async function (context: Context, install: Install, harness = "opencode"): Promise<object> {
  const { client, directory } = context;
  const shared = sharedState<{ directories: Set<string> }>();
  const served = (shared.directories ??= new Set());
  if (served.has(directory)) return {}; // another copy has it
  served.add(directory);
  const bridge = worker(harness, install, () => launchEnvironment(directory));
  const plugin = new Plugin({ client, directory, worker: bridge, ownSessions: new Set() }, harness);
  return {
    config: plugin.onConfig.bind(plugin),
    "command.execute.before": plugin.beforeCommand.bind(plugin),
    "chat.message": plugin.onPrompt.bind(plugin),
    "chat.params": plugin.beforeRequest.bind(plugin),
    "experimental.chat.system.transform": plugin.addCarried.bind(plugin),
    "shell.env": plugin.addVariables.bind(plugin),
    "tool.execute.before": plugin.beforeTool.bind(plugin),
    "tool.execute.after": plugin.afterTool.bind(plugin),
    "experimental.session.compacting": plugin.beforeCompaction.bind(plugin),
    event: plugin.onEvent.bind(plugin),
    dispose: async () => {
      await plugin.endSessions();
      served.delete(directory);
      if (!served.size) bridge.close();
    },
  };
}

class Plugin {
  private instance: Instance;
  private harness: string;
  private sessions = new Map<string, Promise<OpenCodeSession>>();
  private running = new Map<string, Call>();
  private variables = new Map<string, Record<string, string>>(); // by call
  private handling = new Set<Promise<unknown>>();
  private replies = new Replies();
  private servers: string[] = [];
  private commands = new Set<string>();

  constructor(instance: Instance, harness: string) {
    this.harness = harness;
    this.instance = instance;
  }

  private session(id: string, agentType = "general"): Promise<OpenCodeSession> {
    const session = this.sessions.get(id) ?? this.open(id, agentType);
    this.sessions.set(id, session);
    return session;
  }

  private async open(id: string, agentType: string): Promise<OpenCodeSession> {
    const { data } = await this.instance.client.session.get({ path: { id } });
    const above = data?.parentID ? await this.session(data.parentID) : undefined;
    const session = new OpenCodeSession(this.instance, id, agentType, above?.parent ?? above);
    if (!above) await session.start();
    return session;
  }

  async onConfig(config: Config): Promise<void> {
    const offer = await partsFor(this.instance.worker, this.instance.directory);
    if (offer) this.commands = addToConfig(config, offer, this.harness === "kilo");
    this.servers = Object.keys(config.mcp ?? {});
  }

  // A carried command goes to the worker as it was typed.
  async beforeCommand(typed: { command: string; arguments: string }, { parts }: { parts: Part[] }): Promise<void> {
    const stub = this.commands.has(typed.command) && parts.find(isTextPart);
    if (stub) stub.text = `/${typed.command} ${typed.arguments}`.trim();
  }

  async onPrompt({ sessionID, agent }: InSession & { agent?: string }, { message, parts }: NewMessage): Promise<void> {
    if (this.instance.ownSessions.has(sessionID)) return;
    const session = await this.session(sessionID, agent);
    session.model = message.model;
    session.halted = false;
    if (!session.parent) endQuestions(this.instance.client);
    const text = asTyped(writtenTexts(parts).map(block => block.text).join("\n"), this.commands);
    const reply = await this.instance.worker.request(session, "prompt", { text });
    if (reply.block !== undefined) throw new Error(reply.block);
    session.prompted = true;
    const model = reply.model ?? reply.wished_model;
    if (model) message.model = (await session.modelNamed(model, message.model, !reply.model)) ?? message.model;
    const context = joinLines([...session.carried.splice(0), reply.context]);
    if (!context) return;
    const id = `${parts.at(-1)?.id ?? "prt_"}h`; // parts are ordered by id
    parts.push({ id, sessionID, messageID: message.id, type: "text", text: context, synthetic: true });
  }

  // The last moment before a model request, and so where a turn can be ended.
  async beforeRequest({ sessionID }: InSession): Promise<void> {
    const session = await this.sessions.get(sessionID);
    if (session?.halted) await Promise.race([this.instance.client.session.abort({ path: { id: sessionID } }), sleep(1000)]);
  }

  // What a compaction's hooks printed is needed in the very next request, and no prompt or result may come before that.
  async addCarried({ sessionID }: Partial<InSession>, { system }: { system: string[] }): Promise<void> {
    const session = await this.sessions.get(sessionID ?? "");
    await session?.compacted;
    if (session && describesWorkspace(system)) system.push(...(await session.instructions.after(system, this.instance.worker, session)));
    system.push(...(session?.carried ?? []));
  }

  async addVariables({ callID }: Partial<ToolUse>, { env }: { env: Json }): Promise<void> {
    Object.assign(env, this.variables.get(callID ?? ""));
  }

  async beforeTool({ tool, sessionID, callID }: ToolUse, { args }: { args: Json }): Promise<void> {
    const session = await this.session(sessionID);
    const call: Call = { tool, id: callID, input: args, facts: mcpFacts(tool, this.servers), env: "variables" };
    await session.order.enter(callID, tool, () => this.instance.worker.wantsNow(session, "PreToolUse"));
    const reply = await this.instance.worker.request(session, "tool_call", call, session.turn.signal);
    session.noteHalt(reply);
    if (reply.block !== undefined) {
      session.order.leave(callID);
      throw new Error(reply.block);
    }
    this.running.set(callID, call);
    if (reply.env) this.variables.set(callID, reply.env);
    if (reply.input) replaceInPlace(args, reply.input);
  }

  async afterTool({ tool, sessionID, callID, args }: ToolUse & { args: Json }, result: ToolOutput): Promise<void> {
    const session = await this.session(sessionID);
    this.running.delete(callID);
    this.variables.delete(callID);
    if (tool === "task") await Promise.all(this.handling); // SubagentStop comes first
    const reply = await this.instance.worker.request(session, "tool_result", {
      tool,
      id: callID,
      input: args,
      facts: mcpFacts(tool, this.servers),
      content: result.output ?? result.content,
      details: { exit: result.metadata?.exit },
    });
    session.order.leave(callID);
    session.noteHalt(reply);
    const added = [reply.context ?? "", ...session.carried.splice(0)].filter(Boolean);
    if (typeof result.output === "string") {
      result.output = [reply.output ?? result.output, ...added].join("\n");
    } else if (result.content) {
      const body = reply.output === undefined ? result.content : [textBlock(reply.output)];
      result.content = [...body, ...added.map(textBlock)];
    }
  }

  // A tool that throws skips `tool.execute.after`.
  private async afterFailure(part: Part): Promise<void> {
    if (part.type !== "tool" || part.state.status !== "error") return;
    const call = this.running.get(part.callID);
    if (!call) return;
    this.running.delete(part.callID);
    this.variables.delete(part.callID);
    const session = await this.session(part.sessionID);
    session.order.leave(part.callID);
    const failed = { ...call, content: part.state.error, isError: true };
    session.carry(await this.instance.worker.request(session, "tool_result", failed));
  }

  async beforeCompaction({ sessionID }: InSession, output: { context: string[] }): Promise<void> {
    const session = await this.session(sessionID);
    const { context } = await this.instance.worker.request(session, "before_compact", { trigger: "auto", unavoidable: true });
    if (context) output.context.push(context);
  }

  // OpenCode does not wait for this handler, so `endSessions` does.
  async onEvent({ event }: { event: BusEvent }): Promise<void> {
    const handled = this.handle(event).catch(error => {
      show(this.instance.client, notice(`${event.type} was not passed on (${error}).`));
    });
    this.handling.add(handled);
    await handled;
    this.handling.delete(handled);
  }

  private async handle(event: BusEvent): Promise<void> {
    switch (event.type) {
      case "session.idle":
        return (await this.sessions.get(event.properties.sessionID))?.onIdle();
      case "session.compacted": {
        const session = await this.session(event.properties.sessionID);
        const told = session.onCompacted();
        session.compacted = told.catch(() => {});
        return told;
      }
      case "message.part.updated":
        this.replies.add(event.properties.part);
        return this.afterFailure(event.properties.part);
      case "message.updated":
        return this.onMessage(event.properties.info);
    }
  }

  private async onMessage(info: MessageInfo): Promise<void> {
    if (info.role !== "assistant" || this.instance.ownSessions.has(info.sessionID)) return;
    if (!info.time.completed) return this.replies.begin(info);
    const gathered = this.replies.take(info);
    await (await this.session(info.sessionID)).onReply(gathered);
  }

  async endSessions(): Promise<void> {
    await Promise.all(this.handling);
    for (const session of await Promise.all(this.sessions.values())) {
      if (!session.parent) await this.instance.worker.request(session, "end", { reason: "other" });
    }
  }
}

// OpenCode's plugin API, as far as ompbridge uses it, and its messages in the form that the worker takes.
import { modelNamed } from "../models.ts";
import { textBlock } from "../protocol.ts";
import type { Block, CallBlock, Facts, Json, Level, Message, TextBlock } from "../protocol.ts";

export interface TextPart {
  type: "text";
  id?: string;
  sessionID?: string;
  messageID?: string;
  text: string;
  synthetic?: boolean;
}

export interface ToolPart {
  type: "tool";
  id?: string;
  sessionID: string;
  messageID: string;
  callID: string;
  tool: string;
  state: { status: string; input: Json; output?: string; error?: string };
}

export type Part = TextPart | ToolPart | { type: "file" | "reasoning"; id?: string; messageID?: string };

export interface MessageInfo {
  id: string;
  sessionID: string;
  role: "user" | "assistant";
  parentID?: string; // the prompt that a reply answers
  time: { created: number; completed?: number };
  finish?: string;
  error?: unknown;
  summary?: unknown;
  agent: string;
  modelID: string;
  providerID: string;
  cost: number;
  tokens: { input: number; output: number; reasoning: number; cache: { read: number; write: number } };
}

export interface StoredMessage {
  info: MessageInfo;
  parts: Part[];
}

interface ById {
  path: { id: string };
}

export interface Client {
  session: {
    get(request: ById): Promise<{ data?: { parentID?: string } }>;
    messages(request: ById & { query: { limit?: number } }): Promise<{ data?: StoredMessage[] }>;
    promptAsync(request: ById & { body: object }): Promise<unknown>;
    create(request: { body: object }): Promise<{ data?: { id: string } }>;
    prompt(request: ById & { body: object }): Promise<{ data?: StoredMessage }>;
    delete(request: ById): Promise<unknown>;
    abort(request: ById): Promise<unknown>;
  };
  config: { providers(): Promise<{ data?: { providers: { id: string; models: Json }[] } }> };
  tui: { showToast(request: { body: { message: string; variant: Level; duration: number } }): Promise<unknown> };
}

export type BusEvent =
  | { type: "session.idle" | "session.compacted"; properties: { sessionID: string } }
  | { type: "message.updated"; properties: { info: MessageInfo } }
  | { type: "message.part.updated"; properties: { part: Part } };

export interface InSession {
  sessionID: string;
}

export interface ToolUse extends InSession {
  tool: string;
  callID: string;
}

// A built-in tool has `output`, and an MCP tool `content`.
export interface ToolOutput {
  output?: string;
  content?: Block[];
  metadata?: { exit?: number };
}

export interface ModelName {
  providerID: string;
  modelID: string;
}

export function modelAmong(models: ModelName[], name: string, provider?: string): ModelName | undefined {
  const named = models.map(model => ({ id: model.modelID, provider: model.providerID, model }));
  return modelNamed(name, named, provider)?.model;
}

export function isTextPart(part: Part): part is TextPart {
  return part.type === "text";
}

export function writtenTexts(parts: Part[]): TextBlock[] {
  return parts.filter(isTextPart).filter(part => !part.synthetic).map(part => textBlock(part.text));
}

export function messagesOf({ info, parts }: StoredMessage): Message[] {
  const timestamp = info.time.created;
  const texts = writtenTexts(parts);
  if (info.role === "user") return [{ role: "user", timestamp, responseId: info.id, content: texts }];
  if (!info.time.completed && !info.finish) return [];
  const tools = parts.filter(part => part.type === "tool");
  const { input, output, reasoning, cache } = info.tokens;
  const reply: Message = {
    role: "assistant",
    timestamp,
    responseId: info.id,
    model: info.modelID,
    provider: info.providerID,
    usage: { input, output: output + reasoning, cacheRead: cache.read, cacheWrite: cache.write, cost: { total: info.cost } },
    content: [...texts, ...tools.map(callOf)],
  };
  return [reply, ...tools.map(part => resultOf(part, timestamp))];
}

// OpenCode names an MCP tool `<server>_<tool>`. Where several servers fit, the longest name is taken.
export function mcpFacts(tool: string, servers: string[]): Facts {
  const fitting = servers.filter(name => tool.startsWith(`${name.replace(/[^\w-]/g, "_")}_`));
  const [server] = fitting.sort((a, b) => b.length - a.length);
  return server ? { server, tool: tool.slice(server.length + 1) } : {};
}

function callOf({ callID, tool, state }: ToolPart): CallBlock {
  return { type: "toolCall", id: callID, name: tool, arguments: state.input };
}

function resultOf({ callID, tool, state }: ToolPart, timestamp: number): Message {
  const isError = state.status === "error";
  return { role: "toolResult", timestamp, toolCallId: callID, toolName: tool, isError, content: state.output ?? state.error };
}

// That of a request for a title or a summary does not.
export function describesWorkspace(system: string[]): boolean {
  return system.some(text => text.includes("<env>"));
}

// OpenCode 2's plugin API, as far as ompbridge uses it, and its messages in the form that the worker takes.
import { type Block, type Facts, type Json, type Message, textBlock } from "../protocol.ts";

export interface InSession {
  sessionID: string;
}

export interface ToolUse extends InSession {
  tool: string;
  id: string;
  input: Json;
}

export interface ToolResult {
  content?: Block[];
  output?: unknown; // what code that called the tool gets
  metadata?: { exit?: number };
}

export interface ShellOutput {
  output?: string;
  status?: string;
  shellID?: string;
}

export type FinishedUse = ToolUse & ({ status: "completed"; result: ToolResult } | { status: "error"; error: { message: string } });

export interface RequestMessage {
  role: string;
  content: Block[];
}

export interface ModelRequest extends InSession {
  model: ModelRef;
  system: Block[];
  messages: RequestMessage[];
}

export interface ModelRef {
  id: string;
  providerID: string;
}

interface ToolPart {
  type: "tool";
  id: string;
  name: string;
  state: { status: string; input: Json; content?: Block[]; error?: { message: string } };
}

export interface StoredMessage {
  id: string;
  type: string;
  time: { created: number; completed?: number };
  text?: string;
  content?: (ToolPart | Block)[];
  model?: ModelRef;
  cost?: number;
  tokens?: { input: number; output: number; reasoning: number; cache: { read: number; write: number } };
}

export interface BusEvent {
  type: string;
  data?: Partial<InSession> & { id?: string; reason?: string; text?: string };
}

interface Hooks<Events> {
  hook<Name extends keyof Events>(name: Name, handler: (event: Events[Name]) => unknown): Promise<unknown>;
}

export interface BackgroundWork {
  kind: string;
  shellID?: string;
  command?: string;
  description?: string;
}

interface SessionEvents {
  prompt: InSession & { prompt: { text: string } };
  context: ModelRequest;
  compaction: ModelRequest;
  "experimental.idle": InSession & { background?: BackgroundWork[] };
}

export interface Synthetic extends InSession {
  text: string;
  description?: string; // what the user sees
  resume?: boolean;
}

interface Editable<Editor> {
  transform(edit: (editor: Editor) => void): Promise<unknown>;
}

interface AgentInfo {
  id: string;
  permissions: { action: string; resource: string; effect: string }[];
}

interface Invocation extends InSession {
  prompt: { text: string };
  delivery: unknown;
}

export interface Context {
  skill: Editable<{ get(id: string): unknown; add(skill: object): void }>;
  command: Editable<{ add(command: { name: string; description: string; execute(call: Invocation): Promise<void> }): void }>;
  agent: Editable<{ list(): AgentInfo[]; get(id: string): unknown; update(id: string, edit: (agent: AgentInfo) => void): void }>;
  location: { directory: string };
  session: Hooks<SessionEvents> & {
    get(request: InSession): Promise<{ parentID?: string; agent?: string; model?: ModelRef }>;
    context(request: InSession): Promise<StoredMessage[]>;
    synthetic(message: Synthetic): Promise<unknown>;
    prompt(request: InSession & { text: string; delivery: unknown }): Promise<unknown>;
    interrupt(request: InSession): Promise<unknown>;
    switchModel(request: InSession & { model: ModelRef }): Promise<unknown>;
  };
  tool: Hooks<{ "execute.before": ToolUse; "execute.after": FinishedUse }>;
  permission: Hooks<{ evaluate: { source?: { id?: string }; effect: string; message?: string } }>;
  shell: Hooks<{ "create.before": { command: string; env: Json } }>;
  experimental: { generate: { text(request: { prompt: string; model?: ModelRef }): Promise<{ text: string }> } };
  mcp: Editable<{ get(name: string): unknown; set(name: string, config: object): void }> & {
    list(): Promise<{ data: { name: string }[] }>;
  };
  model: { list(): Promise<{ data: ModelRef[] }>; default(): Promise<{ data?: ModelRef }> };
  event: { subscribe(options: { signal: AbortSignal }): AsyncIterable<BusEvent> };
}

export const FACTS: Facts = { version: 2 };

export function messagesOf(stored: StoredMessage): Message[] {
  const common = { timestamp: stored.time.created, responseId: stored.id };
  if (stored.type === "user") return [{ role: "user", ...common, content: [textBlock(stored.text ?? "")] }];
  if (stored.type !== "assistant" || !stored.time.completed) return [];
  const parts = stored.content ?? [];
  const tools = parts.filter(part => part.type === "tool");
  const calls: Block[] = tools.map(({ id, name, state }) => ({ type: "toolCall", id, name, arguments: state.input, facts: FACTS }));
  const { input = 0, output = 0, reasoning = 0, cache = { read: 0, write: 0 } } = stored.tokens ?? {};
  const reply: Message = {
    role: "assistant",
    ...common,
    model: stored.model?.id,
    provider: stored.model?.providerID,
    usage: { input, output: output + reasoning, cacheRead: cache.read, cacheWrite: cache.write, cost: { total: stored.cost } },
    content: [...parts.filter(part => part.type === "text"), ...calls],
  };
  return [reply, ...tools.map(part => resultOf(part, common.timestamp))];
}

function resultOf({ id, name, state }: ToolPart, timestamp: number): Message {
  const isError = state.status === "error";
  return { role: "toolResult", timestamp, toolCallId: id, toolName: name, isError, content: state.content ?? state.error?.message };
}

// The messages of `ompbridge serve`. ompbridge/harnesses/protocol.py is the other side.

export type Json = Record<string, unknown>;

// Messages of the conversation, in the form that omp and pi share

export interface TextBlock {
  type: "text";
  text: string;
}

export interface CallBlock {
  type: "toolCall";
  id: string;
  name: string;
  arguments: Json;
  facts?: Facts;
}

// Images and thinking are not passed on.
export type Block = TextBlock | CallBlock | { type: "image" | "thinking" };
export type Content = string | Block[];

export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  cost?: { total?: number };
}

export interface Message {
  role: string;
  timestamp: number;
  content?: Content;
  responseId?: string;
  toolCallId?: string;
  toolName?: string;
  isError?: boolean;
  model?: string;
  provider?: string;
  usage?: Usage;
}

// Requests

export interface SessionInfo {
  id: string;
  project: string;
  cwd: string;
  model?: string;
  window?: number;
  permission?: string;
  dialogs?: boolean;
  asks?: boolean; // the harness itself can ask about the present call
  judging?: boolean; // the agent is that of an `agent` handler
  screen?: [columns: number, rows: number];
  agent?: { id: string; type: string };
}

// What the harness knows of a call besides its input.
export interface Facts {
  server?: string;
  tool?: string;
  todos?: unknown;
  version?: number | string; // of the harness, where its tools differ by that
}

// How a command gets what hooks wrote to CLAUDE_ENV_FILE: in its input, or by the reply's `prefix` or `env`.
export type EnvChannel = "input" | "prefix" | "variables";

export interface Call {
  tool: string;
  id: string;
  input: Json;
  facts?: Facts;
  env?: EnvChannel;
}

export interface FinishedCall extends Call {
  content?: Content;
  isError?: boolean;
  details?: unknown;
}

export type StartSource = "startup" | "resume" | "fork" | "clear";
export type EndReason = "clear" | "resume" | "prompt_input_exit" | "other";
export type Trigger = "manual" | "auto";

export interface Job {
  id: string;
  type: string;
  label?: string;
}

export interface Requests {
  start: { source: StartSource; missing?: string[] };
  end: { reason: EndReason; keep?: boolean };
  events: Record<string, never>;
  overview: Record<string, never>;
  parts: Record<string, never>;
  instructions: { text: string; in_subfolders: string[] };
  prompt: { text: string; typed?: string };
  tool_call: Call;
  permission: Call;
  tool_result: FinishedCall;
  late_output: { job: string; text: string; command?: string };
  batch: { calls: FinishedCall[] };
  stop: { content?: Content; error?: string; jobs?: Job[]; recent?: Message[] };
  interrupt: Record<string, never>;
  notification: { type: "idle_prompt" | "permission_prompt"; message: string };
  before_compact: { trigger: Trigger; instructions?: string; unavoidable?: boolean; recent?: Message[] };
  compacted: { trigger: Trigger; summary?: string };
}

export type Method = keyof Requests;

export type ToWorker =
  | { id: number; method: Method; session: SessionInfo; params: Requests[Method] }
  | { method: "messages"; session: SessionInfo; params: { passed: FinishedCall[]; recent: Message[] } }
  | { cancel: number }
  | { ping: 1 }
  | { answer: number; value: unknown };

// What the worker sends

export interface OfferedAgent {
  name: string;
  description: string;
  prompt: string;
  model: string;
  tools?: string[]; // all that it may use
  denied?: string[];
}

// In the form that the harness's table gives.
export interface OfferedServer extends Json {
  timeout?: number;
  oauth?: Json;
}

// The parts of plugins, as harnesses/component_writer.py gives them.
export interface Offer {
  folder: string; // with the generated files
  roots: string[]; // of the plugins themselves
  replaced: string[]; // the ids of plugins that the harness must not load by itself
  skills: { name: string; description: string }[];
  withheld: string[]; // skills that the harness finds by itself, and that the model is not to be offered
  commands: { name: string; description: string }[];
  agents: OfferedAgent[];
  servers: Record<string, OfferedServer>;
  languageServers?: Record<string, { command: string; args: string[]; extensions: string[]; initialization?: Json }>;
}

export interface Reply {
  block?: string; // the reason
  context?: string;
  input?: Json;
  allow?: boolean;
  ask?: string; // the reason
  prefix?: string;
  env?: Record<string, string>;
  model?: string; // for the subagent that is starting
  wished_model?: string; // the one that its definition names, if the harness has it
  parts?: Offer;
  output?: string;
  halt?: string;
  events?: string[]; // those that have hooks
}

// As `Triggers` in harnesses/ports.py.
export interface Triggers {
  words: string[][];
  paths: string[];
  only_plain: boolean;
  reads_operands: boolean;
  patterns: []; // only a harness without an extension has any
  unread: Unread | null;
}

// As in local/unread_instructions.py.
export interface Unread {
  top: string;
  marks: string[];
  done: string[];
  pieces: string[];
}

export type Signature = [changedNs: number, size: number, inode: number] | null;

// It holds for one session's shell commands and reads, until the worker sends another or one of its files changes.
export interface PrefilterData {
  session: string;
  project: string;
  cwd: string;
  home: string;
  tools: string[];
  before: Triggers | null; // null where every command has to be looked at
  after: Triggers;
  reads: Triggers[]; // before and after one; none where every read has to be looked at
  files: [path: string, seen: Signature][];
  grammar: {
    word: string;
    plain_command: string;
    not_plain: string[];
    moves: string[];
    max_command: number;
    max_paths: number;
    operand: string;
    max_operands: number;
  };
}

export type Level = "info" | "warning" | "error" | "question";

export type Tell =
  | { tell: "notice"; text: string; level?: Level }
  | { tell: "status"; text: string | null }
  | { tell: "wake"; text: string };

export interface CompletionRequest {
  ask: "complete" | "agent";
  system: string;
  prompt: string;
  model: string;
  seconds: number;
}

export interface ToolRequest {
  ask: "call_tool";
  server: string;
  tool: string;
  input: Json;
  seconds: number;
}

export type Completion = { text: string } | { error: string; timedOut?: boolean };

export type Question =
  | { ask: "confirm"; title: string; message: string }
  | { ask: "select"; title: string; options: string[]; initial: number }
  | { ask: "preview" }
  | { ask: "history" }
  | CompletionRequest
  | ToolRequest;

// The answer to "preview": what an edit would do to one file.
export interface PreviewedWrite {
  path: string;
  op: string;
  moveTo?: string;
  content?: string;
}

export type FromWorker =
  | { kind: "beat"; groups: number[] }
  | { kind: "prefilter"; data: PrefilterData | null }
  | { kind: "tell"; session?: string; tell: Tell }
  | { kind: "ask"; session: string; request: number; number: number; question: Question }
  | { kind: "reply"; id: number; reply: Reply }
  | { kind: "error"; id: number; error: string };

type Line =
  | { beat: number[] }
  | { prefilter: PrefilterData | null }
  | (Tell & { session?: string })
  | (Question & { session: string; request: number; question: number })
  | { id: number; reply: Reply }
  | { id: number; error: string };

export function parseLine(text: string): FromWorker {
  const line: Line = JSON.parse(text);
  if ("beat" in line) return { kind: "beat", groups: line.beat };
  if ("prefilter" in line) return { kind: "prefilter", data: line.prefilter };
  if ("tell" in line) return { kind: "tell", session: line.session, tell: line };
  if ("ask" in line) {
    return { kind: "ask", session: line.session, request: line.request, number: line.question, question: line };
  }
  if ("reply" in line) return { kind: "reply", id: line.id, reply: line.reply };
  return { kind: "error", id: line.id, error: line.error };
}

export function notice(text: string, level: Level = "warning"): Tell {
  return { tell: "notice", text: `ompbridge: ${text}`, level };
}

export function textBlock(text: string): TextBlock {
  return { type: "text", text };
}

export function isText(block: Block): block is TextBlock {
  return block.type === "text";
}

export function isCall(block: Block): block is CallBlock {
  return block.type === "toolCall";
}

export function blocksOf(content: Content | undefined): Block[] {
  return Array.isArray(content) ? content : [];
}

export function textOf(content: Content | undefined): string {
  return blocksOf(content).filter(isText).map(block => block.text).join("\n");
}

export function joinLines(texts: (string | undefined)[]): string {
  return texts.filter(Boolean).join("\n");
}

// For a harness that ignores a returned input, and runs the object that it handed out.
export function replaceInPlace(target: Json, replacement: Json): void {
  for (const key of Object.keys(target)) delete target[key];
  Object.assign(target, replacement);
}

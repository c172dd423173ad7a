// The part of the extension API that omp and pi share, as far as ompbridge uses it.
import type { Block, Json, Level, Message } from "./protocol.ts";

export interface HiddenMessage {
  customType: string;
  content: string;
  display: boolean;
}

export interface AgentMessage extends Message {
  stopReason?: string;
  errorMessage?: string;
}

export interface SessionEntry {
  type: string;
  message?: AgentMessage;
  agent?: string;
}

export interface SessionManager {
  getSessionId(): string;
  getSessionFile(): string | undefined;
  getHeader?(): { timestamp: string; parentSession?: string } | undefined;
  getBranch(): SessionEntry[];
  getEntries(): SessionEntry[];
}

export interface Ui {
  notify(text: string, level: Level): void;
  setStatus?(key: string, text: string | undefined): void;
  confirm(title: string, message: string, options: { signal: AbortSignal }): Promise<boolean>;
  select(title: string, choices: string[], options: { signal: AbortSignal; initialIndex: number }): Promise<unknown>;
}

export interface Context {
  cwd: string;
  mode?: string;
  hasUI: boolean;
  ui: Ui;
  model?: { id: string; provider?: string; contextWindow?: number };
  signal?: AbortSignal;
  sessionManager: SessionManager;
  isIdle(): boolean;
  abort(): void;
}

export interface ToolCallEvent {
  toolName: string;
  toolCallId: string;
  input: Json;
}

export interface ToolResultEvent extends ToolCallEvent {
  content: Block[];
  details?: unknown;
  isError: boolean;
}

export interface CompactionEvent {
  customInstructions?: string;
  compactionEntry?: { summary?: string };
  signal?: AbortSignal;
}

export interface Messenger {
  sendMessage(message: HiddenMessage, options: { deliverAs: string; triggerTurn?: boolean }): void;
  setModel(model: object): Promise<boolean>;
}

// `Events` maps each event's name to what it carries.
export interface ExtensionApi<Events, Ctx extends Context> extends Messenger {
  on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], ctx: Ctx) => unknown): void;
  registerCommand(name: string, command: { description: string; handler(args: string, ctx: Ctx): unknown }): void;
}

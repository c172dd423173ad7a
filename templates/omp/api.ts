// omp's extension API, and the undocumented objects behind it, as far as ompbridge uses them.
import type { AgentMessage, CompactionEvent, Context, ExtensionApi, SessionManager } from "../extension-api.ts";
import type { ToolCallEvent, ToolResultEvent } from "../extension-api.ts";
import type { Block, Job, Json, PreviewedWrite } from "../protocol.ts";
import type { Model } from "../models.ts";

export interface OmpEvents {
  session_start: object;
  session_switch: { reason: string };
  session_branch: object;
  session_shutdown: object;
  input: { text: string };
  before_agent_start: { prompt: string; systemPrompt: string[] };
  agent_start: object;
  agent_end: { willContinue?: boolean };
  turn_start: object;
  message_start: { message: AgentMessage };
  message_end: { message: AgentMessage };
  session_stop: { last_assistant_message?: AgentMessage; messages: AgentMessage[]; signal?: AbortSignal };
  context: { messages: AgentMessage[] };
  tool_call: ToolCallEvent;
  tool_result: ToolResultEvent;
  tool_approval_requested: { toolName: string };
  auto_compaction_start: object;
  auto_compaction_end: { errorMessage?: string; skipped?: boolean };
  session_before_compact: CompactionEvent;
  "session.compacting": object;
  session_compact: CompactionEvent;
}

export interface OmpContext extends Context {
  agent?: { kind?: string; id?: string; name?: string };
  models: { list(): Model[] };
  modelRegistry: { getApiKey(model: object | undefined): Promise<string> };
  getAsyncJobSnapshot?(): { running: Job[] } | undefined;
}

export interface OmpApi extends ExtensionApi<OmpEvents, OmpContext> {
  pi: OmpExports;
}

// From here on nothing is documented, and any member can be absent in another version.

export interface OmpExports {
  AgentRegistry: { global(): { list(): RegistryEntry[] } };
  SessionManager: { inMemory(): SessionManager };
  createAgentSession(options: object): Promise<{ session: AgentSession }>;
  SILENT_ABORT_MARKER?: string;
  getEditStore(session: unknown): { byHashText(path: string, tag: string): unknown };
}

export interface RegistryEntry {
  id: string;
  kind?: string;
  parentId?: string;
  session?: AgentSession;
}

export interface Settings {
  get?(name: string): unknown;
}

export interface SettingsRegistry {
  lookup(name: string): { get(settings: Settings): unknown } | undefined;
}

// The output of a background job, on its way to the model.
export interface JobResult {
  jobId: string;
  result: string;
  job?: Job;
}

export interface AgentSession {
  sessionManager: SessionManager;
  settings: Settings;
  isStreaming: boolean;
  agent?: { state?: { tools?: Tool[] } };
  yieldQueue?: { enqueueWithReceipt(kind: string, entry: JobResult): Promise<void> };
  abort(options?: { reason?: string }): Promise<void>;
  prompt(text: string, options?: object): Promise<unknown>;
  dispose?(): Promise<void>;
  clearQueue(): Record<string, { text: string }[]>;
  getToolByName?(name: string): Tool | undefined;
  refreshMCPTools?(tools: Tool[]): Promise<void>;
  getPlanModeState?(): { enabled: boolean } | undefined;
  getTodoPhases?(): unknown;
}

export interface Approval {
  tier?: string;
  policy?: string;
  policyKey?: string;
  override?: boolean;
}

export interface ToolContext {
  settings: Settings;
  autoApprove?: boolean;
  xdevApproved?: boolean;
}

export interface Tool {
  name: string;
  mode?: string;
  session?: unknown;
  tool?: Tool; // inside a wrapper
  speculation?: unknown;
  mcpServerName?: string;
  mcpToolName?: string;
  approval?: string | Approval | ((input: Json) => string | Approval);
  execute(id: string, input: Json, signal: unknown, onUpdate: unknown, context?: ToolContext): Promise<unknown>;
}

export interface EditStore {
  recordSnapshot(path: string, text: string): void;
}

export interface EditSession {
  setArgsJson(json: string): void;
  finish(): void;
  apply(options: object, write: (error: unknown, request: PreviewedWrite) => Promise<object>): Promise<{ isError: boolean }>;
  close(): void;
}

export interface NativeAddon {
  EditStore: new () => EditStore;
  EditSession: new (store: EditStore, policy: object) => EditSession;
}

export interface AiModule {
  completeSimple(model: unknown, conversation: object, options: object): Promise<AgentMessage>;
}

export interface ToolOutcome {
  content: Block[];
  details?: unknown;
  isError?: boolean;
}

export interface McpModule {
  MCPManager: { instance(): { waitForConnection(server: string): Promise<object>; getTools(): Tool[] } | undefined };
  callTool(connection: object, tool: string, input: Json, options: { signal: AbortSignal }): Promise<ToolOutcome>;
}

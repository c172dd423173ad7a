// One session's tool calls, from omp's `tool_call` event to their execution.
import { CallOrder, canChangeThings, NO_ORDER } from "../call-order.ts";
import { attempt } from "../environment.ts";
import type { Tool } from "./api.ts";
import { approved, asksByRule, isRunByAgent, needsApproval, previewEdit, wrap } from "./internals.ts";
import type { OmpSession } from "./session.ts";
import { canReadSettings, setting } from "./settings.ts";
import type { EnvChannel, Json, PreviewedWrite, Reply } from "../protocol.ts";
import type { Peer } from "../worker.ts";

const NO_SETTINGS =
  "this omp's settings cannot be read, so PermissionRequest hooks do not run. Check it with: ompbridge doctor --live";

// omp reads the input of these from the message, not from their execution.
const NEVER_PUT_OFF = ["computer", "yield"];

// What is known of a call that has yet to run.
interface Admitted {
  unchecked?: boolean; // PreToolUse waits for the call's turn
  isInner?: boolean; // another tool makes it
  allow?: boolean;
  prefix?: string;
}

export class Calls {
  // Is given each reply of the hooks to a call whose check was put off.
  onLateReply: (reply: Reply) => void = () => {};
  private session: OmpSession;
  private admitted = new Map<string, Admitted>();
  private wrapped = new WeakSet<Tool>();
  private order = new CallOrder();
  private executing = 0;
  private followsAChange = false;

  constructor(session: OmpSession) {
    this.session = session;
  }

  onNewReply(): void {
    this.followsAChange = false;
  }

  // omp fires `tool_call` for all calls of a reply before it runs the first. The later ones are checked when they start.
  async onCall(name: string, id: string, input: Json): Promise<Reply> {
    const tool = this.session.inner?.getToolByName?.(name);
    const key = `${tool?.name ?? name}:${id}`;
    const isInner = this.executing > 0;
    const waits = !isInner && this.followsAChange && !NEVER_PUT_OFF.includes(name) && this.session.wants("PreToolUse");
    this.followsAChange ||= !isInner && canChangeThings(name);
    if (waits && tool && this.canPutOff(tool, key)) {
      this.intercept(tool);
      this.admitted.set(key, { unchecked: true });
      return {};
    }
    if (waits && !(tool && isRunByAgent(this.session.inner, tool))) this.session.warnOnce(NO_ORDER);
    const reply = await this.consult("tool_call", name, id, input);
    if (reply.block !== undefined) return reply;
    if (reply.prefix || this.session.wants("PreToolUse") || this.session.wants("PermissionRequest")) {
      this.intercept(tool);
      if (tool) this.admitted.set(key, { ...this.admitted.get(key), isInner, allow: reply.allow, prefix: reply.prefix });
    }
    return reply;
  }

  // Only where the check is sure to take place: not for an id that two calls share, nor where omp may run a call ahead.
  private canPutOff(tool: Tool, key: string): boolean {
    const { inner } = this.session;
    const runsAhead = tool.speculation && setting(inner?.settings, "tools.speculativeExecution.enabled") !== false;
    return !runsAhead && !this.admitted.has(key) && isRunByAgent(inner, tool);
  }

  private async consult(method: "tool_call" | "permission", name: string, id: string, input: Json): Promise<Reply> {
    const { session } = this;
    await (session.parent ?? session).ready;
    const peer: Peer = {
      describe: () => session.describe(),
      tell: message => session.tell(message),
      answer: (question, signal) => (question.ask === "preview" ? this.preview(input) : session.answer(question, signal)),
    };
    const call = { tool: name, id, input, facts: session.facts(name), env: this.envChannel(name) };
    return session.worker.request(peer, method, call, session.turn.signal);
  }

  private async preview(input: Json): Promise<PreviewedWrite[] | null> {
    const { pi, inner, ctx } = this.session;
    try {
      return await previewEdit(pi, inner, ctx.cwd, input);
    } catch (error) {
      this.session.warnOnce(`omp could not try an edit out (${error}), so Edit hooks do not see its exact strings.`);
      return null;
    }
  }

  private envChannel(name: string): EnvChannel {
    const tool = this.session.inner?.getToolByName?.(name);
    return typeof tool?.tool?.execute === "function" ? "prefix" : "input";
  }

  // omp asks its user inside the outer tool, and runs the command in the inner one.
  private intercept(tool: Tool | undefined): void {
    if (!tool || this.wrapped.has(tool)) return;
    this.wrapped.add(tool);
    wrap(tool, "execute", execute => (...call) => this.execute(tool, execute, call));
    if (tool.name !== "bash") return;
    wrap(tool.tool, "execute", execute => (id, input, ...rest) => {
      const prefix = this.admitted.get(`bash:${id}`)?.prefix;
      return execute(id, prefix ? { ...input, command: prefix + input.command } : input, ...rest);
    });
  }

  private async execute(tool: Tool, execute: Tool["execute"], call: Parameters<Tool["execute"]>): Promise<unknown> {
    const [id, given, signal, onUpdate, context] = call;
    const key = `${tool.name}:${id}`;
    const admitted = this.admitted.get(key) ?? {};
    const isOfReply = !admitted.isInner;
    this.executing++;
    try {
      const turn = isOfReply ? this.order.enter(id, tool.name) : undefined;
      let input = given;
      if (admitted.unchecked) {
        await turn;
        const reply = await this.consult("tool_call", tool.name, id, input);
        this.onLateReply(reply);
        input = this.inputAfter(reply, input);
        Object.assign(admitted, { allow: reply.allow, prefix: reply.prefix });
      }
      if (!context) return await execute(id, input, signal, onUpdate, context);
      // As in Claude Code, a hook's `allow` spares the default prompt, and not one that the user's rule demands.
      let allow = Boolean(admitted.allow) && attempt(() => asksByRule(tool, input, context)) === false;
      if (!allow && this.reachesPermissionHooks(tool, input, context)) {
        const reply = await this.consult("permission", tool.name, id, input);
        if (reply.halt !== undefined) this.session.endTurn();
        input = this.inputAfter(reply, input);
        allow = Boolean(reply.allow);
      }
      // No handler result approves a call, so the approval travels in the context of its execution.
      return await execute(id, input, signal, onUpdate, allow ? approved(context, input) : context);
    } finally {
      this.executing--;
      this.admitted.delete(key);
      if (isOfReply) this.order.leave(id);
    }
  }

  private inputAfter(reply: Reply, input: Json): Json {
    if (reply.block !== undefined) throw new Error(reply.block);
    return reply.input ?? input;
  }

  private reachesPermissionHooks(tool: Tool, input: Json, context: Parameters<typeof needsApproval>[2]): boolean {
    if (!this.session.wants("PermissionRequest")) return false;
    if (!canReadSettings(context.settings)) this.session.warnOnce(NO_SETTINGS);
    return Boolean(attempt(() => needsApproval(tool, input, context)));
  }
}

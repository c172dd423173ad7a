// The other half of an ompbridge entry. Written by `ompbridge install`, removed by `ompbridge uninstall`.
// Only a plugin can refuse a call in Cline, and it has 3 s. So a script in ../hooks decides, and this acts on its reply.
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

const SCOPE: string = "user";
const FOLDER = `${homedir()}/.local/state/ompbridge/replies`;
const STALE_MS = 3_600_000;
const BLOCKED = "ompbridge did not answer, so this is blocked. Ask the user to run: ompbridge doctor";

interface Event {
  snapshot: { agentId: string };
  toolCall?: { toolCallId: string };
  result?: object;
}
type Reply = { output?: string; appendContext?: string };

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

function remove(request: string): void {
  for (const suffix of ["", ".reply", ".error"]) attempt(() => rmSync(request + suffix));
}

// The file of the payload that the script was given for this event.
function requestOf(hookName: string, { snapshot, toolCall }: Event): string | undefined {
  const names = attempt(() => readdirSync(FOLDER)) ?? [];
  return names.filter(name => name.startsWith(`${SCOPE}-`) && !name.includes(".")).map(name => `${FOLDER}/${name}`).find(path => {
    if (attempt(() => Date.now() - statSync(path).mtimeMs > STALE_MS)) remove(path);
    const payload = attempt(() => JSON.parse(readFileSync(path, "utf8")));
    const id = (payload?.tool_call ?? payload?.tool_result)?.id;
    return payload?.hookName === hookName && payload.agent_id === snapshot.agentId && id === toolCall?.toolCallId;
  });
}

function take(request: string | undefined): Reply | undefined {
  const reply = request ? attempt(() => JSON.parse(readFileSync(`${request}.reply`, "utf8"))) : undefined;
  if (request && reply) remove(request);
  return reply;
}

export default {
  name: SCOPE === "user" ? "ompbridge" : "ompbridge-project",
  manifest: { capabilities: ["hooks"] },
  hooks: {
    // Cline does not wait for this script. A reply that comes too late is taken with the first result.
    async beforeRun(event: Event) {
      for (const end = Date.now() + 2200; Date.now() < end; await sleep(20)) {
        const reply = take(requestOf("agent_start", event));
        if (reply) return reply;
      }
    },
    beforeTool(event: Event) {
      const request = attempt(() => requestOf("tool_call", event));
      const reply = take(request);
      if (reply) return reply;
      const said = request && attempt(() => readFileSync(`${request}.error`, "utf8").trim().split("\n").pop());
      if (request) remove(request);
      return { skip: true, reason: said || BLOCKED };
    },
    afterTool(event: Event) {
      const late = take(requestOf("agent_start", { snapshot: event.snapshot }));
      const { output, appendContext, ...rest } = take(requestOf("tool_result", event)) ?? {};
      const context = [late?.appendContext, appendContext].filter(Boolean).join("\n");
      return { ...rest, ...(context && { appendContext: context }), ...(output && { result: { ...event.result, output } }) };
    },
  },
};

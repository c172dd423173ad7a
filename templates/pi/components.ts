// Gives pi the parts. It has no subagents, so each agent is a pi process of its own, whose bridge knows its parent.
import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { attempt } from "../environment.ts";
import { type Model, modelNamed } from "../models.ts";
import { type Json, type Offer, type OfferedAgent, textBlock } from "../protocol.ts";

const PARENT = "OMPBRIDGE_PARENT";
const INHERITED_FLAGS = ["--approve", "-a", "--offline"];

export interface Parent {
  session: string;
  agent: { id: string; type: string };
}

interface AgentContext {
  cwd: string;
  model?: Model;
  modelRegistry: { getAvailable(): Model[] };
  sessionManager: { getSessionId(): string };
}

export interface PartsApi {
  on(name: "resources_discover", handler: () => object): void;
  registerMcpServer?(name: string, config: object): void;
  registerTool(tool: object): void;
}

// In an agent's process. The variable is taken out, so that a pi which the agent starts is no agent too.
export function takeParent(): Parent | undefined {
  const named = process.env[PARENT];
  delete process.env[PARENT];
  return named ? attempt(() => JSON.parse(named) as Parent) : undefined;
}

export function supplyParts(pi: PartsApi, offer: Offer, loader: string, isAgent: boolean): void {
  pi.on("resources_discover", () => ({
    skillPaths: offer.skills.length ? [`${offer.folder}/skills`] : [],
    promptPaths: offer.commands.length ? [`${offer.folder}/prompts`] : [],
  }));
  for (const [name, server] of Object.entries(offer.servers)) {
    try {
      pi.registerMcpServer!(name, { ...server, exposure: "direct" });
    } catch (error) {
      console.error(`ompbridge: pi did not take the MCP server ${name} (${error}).`);
    }
  }
  if (offer.agents.length && !isAgent) pi.registerTool(agentTool(offer.agents, loader));
}

function agentTool(agents: OfferedAgent[], loader: string): object {
  const listed = agents.map(({ name, description }) => `- ${name}: ${description}`).join("\n");
  const properties = {
    subagent_type: { type: "string", description: "The agent's name" },
    description: { type: "string", description: "The task, in a few words" },
    prompt: { type: "string", description: "The task, with all that the agent needs to know" },
  };
  return {
    name: "Agent",
    label: "Agent",
    description: `Give a task to one of these agents, and get its report.\n${listed}`,
    parameters: { type: "object", properties, required: ["subagent_type", "prompt"] },
    execute: async (_: string, given: Json, signal: AbortSignal | undefined, _onUpdate: unknown, ctx: AgentContext) => {
      const agent = agents.find(each => each.name === given.subagent_type);
      if (!agent) throw new Error(`There is no such agent. Choose from: ${agents.map(each => each.name).join(", ")}`);
      const folder = mkdtempSync(`${tmpdir()}/ompbridge-`);
      try {
        writeFileSync(`${folder}/prompt.md`, agent.prompt);
        const flags = ["-e", loader, "--system-prompt", `${folder}/prompt.md`, ...flagsFor(agent, ctx)];
        return { content: [textBlock(await run(flags, agent, `${given.prompt}`, ctx, signal))], details: {} };
      } finally {
        rmSync(folder, { recursive: true, force: true });
      }
    },
  };
}

function flagsFor({ model, tools }: OfferedAgent, ctx: AgentContext): string[] {
  const chosen = modelNamed(model ?? "", ctx.modelRegistry.getAvailable(), ctx.model?.provider) ?? ctx.model;
  const flags = INHERITED_FLAGS.filter(flag => process.argv.includes(flag));
  if (chosen) flags.push("--model", `${chosen.provider}/${chosen.id}`);
  if (tools) flags.push(...(tools.length ? ["--tools", tools.join(",")] : ["--no-tools"]));
  return flags;
}

// The task goes in on stdin, where no part of it can be taken for an option or a file.
function run(flags: string[], agent: OfferedAgent, task: string, ctx: AgentContext, signal?: AbortSignal): Promise<string> {
  const script = process.argv[1]?.startsWith("/$bunfs/") ? [] : [process.argv[1]];
  const parent: Parent = { session: ctx.sessionManager.getSessionId(), agent: { id: crypto.randomUUID().slice(0, 8), type: agent.name } };
  const env = { ...process.env, [PARENT]: JSON.stringify(parent) };
  const child = spawn(process.execPath, [...script, "-p", "--no-session", ...flags], { cwd: ctx.cwd, env, signal });
  let report = "";
  let complaint = "";
  child.stdout.setEncoding("utf8").on("data", (chunk: string) => (report += chunk));
  child.stderr.setEncoding("utf8").on("data", (chunk: string) => (complaint = (complaint + chunk).slice(-1000)));
  child.stdin.on("error", () => {}).end(`Task: ${task}`);
  return new Promise((resolve, reject) => {
    child.on("error", reject);
    child.on("close", code => (code === 0 ? resolve(report.trim()) : reject(new Error(`The agent failed: ${complaint.trim()}`))));
  });
}

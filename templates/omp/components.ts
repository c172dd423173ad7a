// Gives omp the parts as one plugin folder, in the way that its own --plugin-dir does.
import { homedir } from "node:os";
import type { AgentSession, McpModule } from "./api.ts";
import { partsFor } from "../components.ts";
import type { Offer } from "../protocol.ts";
import { sharedState, type Worker } from "../worker.ts";

interface PluginRoot {
  id: string;
  plugin: string;
  path: string;
}

interface Discovery {
  getPreloadedPluginRoots(): PluginRoot[];
  injectPluginDirRoots(home: string, folders: string[], cwd: string): Promise<void>;
  clearClaudePluginRootsCache(): void;
  preloadPluginRoots(home: string, cwd: string): Promise<void>;
}

interface Supplied {
  offer?: Offer;
  failed?: boolean;
}

const shared = sharedState<{ supplying: Promise<void>; supplied: Supplied }>();

export function supplied(): Supplied {
  return shared.supplied ?? {};
}

// omp calls each installed copy, and again for every subagent.
export function supplyParts(worker: Worker): Promise<void> {
  shared.supplying ??= supply(worker);
  return shared.supplying;
}

// Without a terminal, omp overlooks a server that connects after its first 250 ms and before the session is built.
export async function addOverlookedServers(session: AgentSession | undefined): Promise<void> {
  if (!session || !Object.keys(supplied().offer?.servers ?? {}).length) return;
  try {
    const { MCPManager }: McpModule = await import("@oh-my-pi/pi-coding-agent/mcp" as string);
    const tools = MCPManager.instance()?.getTools() ?? [];
    if (tools.some(tool => !session.getToolByName?.(tool.name))) await session.refreshMCPTools?.(tools);
  } catch {
    // This omp keeps its servers in another way, and is left to it.
  }
}

async function supply(worker: Worker): Promise<void> {
  const offer = await partsFor(worker, process.cwd());
  if (!offer) return;
  try {
    await inject(await import("@oh-my-pi/pi-coding-agent/discovery/helpers" as string), offer);
    shared.supplied = { offer };
  } catch (error) {
    console.error(`ompbridge: this omp cannot be given the skills, agents and servers of plugins (${error}).`);
    shared.supplied = { failed: true };
  }
}

async function inject(discovery: Discovery, offer: Offer): Promise<void> {
  const present = discovery.getPreloadedPluginRoots();
  const users = present.filter(root => root.id.endsWith("@__local__")).map(root => root.path);
  // omp loads some of Claude Code's plugins itself. An empty root under the same id takes the place of each.
  const standIns = new Map(offer.replaced.map((id, number) => [`${offer.folder}/replaced-${number}`, id]));
  await discovery.injectPluginDirRoots(homedir(), [...users, offer.folder, ...standIns.keys()], process.cwd());
  for (const root of discovery.getPreloadedPluginRoots()) {
    if (root.path === offer.folder) root.plugin = ""; // the names in it are whole already
    root.id = standIns.get(root.path) ?? root.id;
  }
  if (!standIns.size) return;
  discovery.clearClaudePluginRootsCache();
  await discovery.preloadPluginRoots(homedir(), process.cwd());
}

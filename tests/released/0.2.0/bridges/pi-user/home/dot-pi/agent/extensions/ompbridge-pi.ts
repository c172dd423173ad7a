// ompbridge loader 1. Runs Claude Code hooks here. Written by `ompbridge install`, removed by `ompbridge uninstall`.
import { spawnSync } from "node:child_process";
import { existsSync, lstatSync } from "node:fs";
import { homedir } from "node:os";

const HARNESS: string = "pi";
const KNOWN: { launcher: string; python: string; templates: string } | null = {"launcher": "/opt/ompbridge/bin/ompbridge", "python": "/opt/ompbridge/bin/python", "templates": "/opt/ompbridge/templates"};

// Returns the installed extension, or why there is none. `broken` means that guards may exist and cannot run.
async function locate(entry = "default"): Promise<{ extension?: any; install?: object; notice?: string; broken?: boolean }> {
  const file = decodeURIComponent(new URL(import.meta.url).pathname);
  const folders = (process.env.PATH ?? "").split(":").filter(folder => folder.startsWith("/"));
  folders.push(`${homedir()}/.local/bin`); // a program that is started from the desktop has a short PATH
  const present = (path: string) => { try { return Boolean(lstatSync(path)); } catch { return false; } };
  const launcher = [...(KNOWN ? [KNOWN.launcher] : []), ...folders.map(folder => `${folder}/ompbridge`)].find(present);
  if (!launcher) {
    return { notice: `ompbridge is not installed, so Claude Code hooks do not run here. Install it, or delete ${file}` };
  }
  try {
    let install = KNOWN?.launcher === launcher && existsSync(KNOWN.python) && existsSync(KNOWN.templates) ? KNOWN : null;
    if (!install) {
      // A project's .env has been loaded by now, so nothing else of the environment is passed on.
      const env = { PATH: folders.join(":"), HOME: process.env.HOME };
      const found = spawnSync(launcher, ["locate"], { cwd: "/", env, encoding: "utf8", timeout: 20000 });
      if (found.status !== 0) throw found.error ?? new Error(found.stderr.trim().split("\n").pop());
      install = JSON.parse(found.stdout);
    }
    const extension = (await import(`${install!.templates}/${HARNESS}.ts`))[entry];
    if (!extension) throw new Error("it is older than this loader");
    return { extension, install: { ...install, file } };
  } catch (error) {
    const remedy = `Repair it by installing ompbridge again, or remove the bridge by deleting ${file}`;
    return { notice: `ompbridge cannot start, so prompts and tool calls are blocked (${error}).\n${remedy}`, broken: true };
  }
}

const BLOCKED = "ompbridge cannot run the user's hooks, so this is blocked. Ask the user to repair it.";
// Set by a copy that works, and by the first that gave notice: several loaders may be installed.
const shared = ((globalThis as any)[Symbol.for("ompbridge")] ??= {});

export default async function (pi: any) {
  const { extension, install, notice, broken } = await locate();
  if (extension) return extension(pi, install);
  const tell = (ctx: any) => (ctx.hasUI ? ctx.ui.notify(notice, "warning") : console.error(notice));
  pi.on("session_start", (_: any, ctx: any) => {
    if (!shared.working && !shared.told) tell(ctx);
    shared.told = true;
  });
  if (!broken) return;
  pi.on("tool_call", () => (shared.working ? undefined : { block: true, reason: BLOCKED }));
  pi.on(HARNESS === "omp" ? "before_agent_start" : "input", (_: any, ctx: any) => {
    if (shared.working) return;
    if (ctx.hasUI) tell(ctx);
    return HARNESS === "omp" ? ctx.abort() : { action: "handled" };
  });
}

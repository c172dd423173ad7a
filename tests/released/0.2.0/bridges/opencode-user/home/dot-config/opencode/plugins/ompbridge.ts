// ompbridge loader 1. Runs Claude Code hooks here. Written by `ompbridge install`, removed by `ompbridge uninstall`.
import { spawnSync } from "node:child_process";
import { existsSync, lstatSync } from "node:fs";
import { homedir } from "node:os";

const HARNESS: string = "opencode";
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
import { appendFileSync, readFileSync } from "node:fs";

// OpenCode 1 calls this,
async function server(context: any) {
  const { extension, install, notice, broken } = await locate();
  if (extension) return extension(context, install);
  const check = async () => {
    if (shared.working) return;
    if (!shared.told) {
      console.error(notice);
      context.client.tui.showToast({ body: { message: notice, variant: "warning" } }).catch(() => {});
    }
    shared.told = true;
    if (broken) throw new Error(BLOCKED);
  };
  return { "chat.message": check, "tool.execute.before": check };
}

// and OpenCode 2 this.
async function setup(context: any) {
  const { extension, install, notice, broken } = await locate("setup");
  if (extension) return extension(context, install);
  await context.session.hook("prompt", async ({ sessionID }: any) => {
    if (shared.working || (shared.told && !broken)) return;
    shared.told = true;
    try {
      // The server's own stderr is not shown. With --standalone, `opencode run` is its parent.
      const parent = `/proc/${process.ppid}`;
      if (readFileSync(`${parent}/cmdline`, "utf8").includes("\0run\0")) appendFileSync(`${parent}/fd/2`, `${notice}\n`);
    } catch {}
    const text = "(A notice was shown to the user.)";
    await context.session.synthetic({ sessionID, text, description: notice, resume: false });
  });
  await context.tool.hook("execute.before", () => {
    if (broken && !shared.working) throw new Error(BLOCKED);
  });
  await context.session.hook("prompt", () => {
    if (broken && !shared.working) throw new Error(BLOCKED);
  });
}

export default { id: KNOWN ? "ompbridge" : "ompbridge-project", server, setup };

// The environment that the harness was started with. Harnesses load a project's .env into process.env,
// and nothing set that way may choose the config, trust records or libraries that hooks use.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

export function launchEnvironment(folder: string): Record<string, string> {
  try {
    const entries = readFileSync("/proc/self/environ", "utf8").split("\0");
    const pairs = entries.map(entry => [entry.slice(0, entry.indexOf("=")), entry.slice(entry.indexOf("=") + 1)]);
    return Object.fromEntries(pairs.filter(([name], at) => name && entries[at].includes("=")));
  } catch {
    return withoutDotenv([process.cwd(), folder]);
  }
}

// Without /proc, a variable that a .env file names is kept only if ps shows that the process was started with it.
export function withoutDotenv(folders: string[]): Record<string, string> {
  const read = (path: string) => { try { return readFileSync(path, "utf8"); } catch { return ""; } };
  const list = (folder: string) => { try { return readdirSync(folder); } catch { return []; } };
  const files = folders.flatMap(folder => list(folder).filter(name => name.startsWith(".env")).map(name => `${folder}/${name}`));
  const words = files.flatMap(file => read(file).match(/\w+/g) ?? []);
  const named = new Set([...words, ...words.map(word => word.replace(/^OMP_/, "PI_"))]);
  const listing = named.size ? spawnSync("/bin/ps", ["eww", "-o", "command=", "-p", `${process.pid}`], { encoding: "utf8" }) : null;
  const started = `${listing?.stdout?.trimEnd()} `;
  const kept = Object.entries(process.env).filter(([name, value]) => !named.has(name) || started.includes(` ${name}=${value} `));
  return Object.fromEntries(kept) as Record<string, string>;
}

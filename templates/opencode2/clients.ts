// In OpenCode 2 a plugin runs in a server, whose stderr nobody reads. A user of `opencode run` reads that command's.
import { closeSync, constants, fstatSync, openSync, readdirSync, readFileSync, readlinkSync, writeSync } from "node:fs";
import { attempt } from "../environment.ts";

// In a file, the command goes on writing at its own position, over the start of what was added.
const ROOM = `${" ".repeat(199)}\n`;

function isRun(pid: string): boolean {
  const argv = attempt(() => readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0")) ?? [];
  return /opencode[^/]*$/.test(argv[0] ?? "") && argv.includes("run");
}

// The `opencode run` that started this server or, under the shared service, those that work in that folder.
export function runningClients(directory: string): string[] {
  if (process.argv.includes("--stdio")) return [`${process.ppid}`].filter(isRun);
  const pids = (attempt(() => readdirSync("/proc")) ?? []).filter(name => /^\d+$/.test(name));
  return pids.filter(pid => attempt(() => readlinkSync(`/proc/${pid}/cwd`)) === directory && isRun(pid));
}

export class ClientStream {
  private descriptor: number;
  private isOverwritten: boolean;
  private postponed = "";

  // Throws where the stream cannot be opened.
  constructor(pid: string) {
    this.descriptor = openSync(`/proc/${pid}/fd/2`, constants.O_WRONLY | constants.O_APPEND | constants.O_NONBLOCK);
    const flags = Number.parseInt(/flags:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/fdinfo/2`, "utf8"))?.[1] ?? "0", 8);
    this.isOverwritten = fstatSync(this.descriptor).isFile() && !(flags & constants.O_APPEND);
  }

  write(line: string): void {
    if (this.isOverwritten) this.postponed += `${line}\n`;
    else attempt(() => writeSync(this.descriptor, `${line}\n`));
  }

  // At the end of the turn. Whoever reads a pipe waits until this has happened.
  close(): void {
    if (this.postponed) attempt(() => writeSync(this.descriptor, ROOM + this.postponed));
    closeSync(this.descriptor);
  }
}

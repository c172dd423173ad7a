// Tells that a shell command or a read concerns no hook, no rule and not the guardrail, so that it need not wait for the worker.
// It passes no more than ompbridge/runtime/prefilter.py does. In any doubt the call goes to the worker.
import { existsSync, lstatSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Call, PrefilterData, SessionInfo, Signature, Triggers, Unread } from "./protocol.ts";

// Any other field may say where or how the command runs.
const INERT_FIELDS = ["command", "timeout", "description", "i"];
const READ_TOOL = "read";
const PATH_FIELDS = ["path", "filePath"];
const INERT_READ_FIELDS = ["offset", "limit", "i"];
// If a file has such a name, no harness takes it for another.
const PLAIN_PATH = /^\/?([\w.-]+\/)*[\w.-]+$/;

export class Prefilter {
  private data: PrefilterData;
  private word: RegExp;
  private plainCommand: RegExp;

  constructor(data: PrefilterData) {
    this.data = data;
    this.word = new RegExp(data.grammar.word, "g");
    this.plainCommand = new RegExp(`^(?:${data.grammar.plain_command})$`);
  }

  // Only where its result would pass too: a hook on the result is told how long the call took.
  passesCall(session: SessionInfo, call: Call): boolean {
    return this.passes(session, call, [this.data.before, this.data.after]);
  }

  passesResult(session: SessionInfo, call: Call): boolean {
    return this.passes(session, call, [this.data.after]);
  }

  private passes(session: SessionInfo, { tool, input }: Call, tests: (Triggers | null)[]): boolean {
    if (tool === READ_TOOL) return this.isFor(session) && this.passesRead(input ?? {});
    const command = input?.command;
    if (!this.isFor(session) || !this.data.tools.includes(tool) || typeof command !== "string") return false;
    if (!Object.keys(input).every(field => INERT_FIELDS.includes(field))) return false;
    try {
      return tests.every(triggers => triggers && this.lacks(triggers, command)) && this.isCurrent();
    } catch {
      return false; // a path that cannot be looked at
    }
  }

  private passesRead(input: Call["input"]): boolean {
    const { reads, cwd } = this.data;
    const [field, ...others] = Object.keys(input).filter(each => !INERT_READ_FIELDS.includes(each));
    const path = input[field];
    if (!reads.length || others.length || !PATH_FIELDS.includes(field) || typeof path !== "string") return false;
    if (!PLAIN_PATH.test(path) || path.split("/").includes("..")) return false;
    const file = resolve(cwd, path);
    const lacks = ({ paths, unread }: Triggers) => !this.mayLeadTo(paths, [file]) && !(unread && isUnread(unread, file));
    try {
      return lstatSync(file).isFile() && reads.every(lacks) && this.isCurrent();
    } catch {
      return false; // there is no such file, so the harness may look for another
    }
  }

  private isFor({ id, project, cwd, agent, judging }: SessionInfo): boolean {
    const { data } = this;
    return !agent && !judging && id === data.session && project === data.project && cwd === data.cwd;
  }

  private lacks(triggers: Triggers, command: string): boolean {
    const { grammar, home } = this.data;
    const text = unquoted(command);
    if (triggers.words.some(words => words.every(word => text.includes(word)))) return false;
    if (triggers.unread && this.mayHaveInstructions(triggers.unread, command)) return false;
    if (!triggers.only_plain) return !this.mayLeadTo(triggers.paths, []);
    if (command.length > grammar.max_command || !this.plainCommand.test(command)) return false;
    const words = [...new Set(command.match(this.word)?.map(unquoted))];
    if (words.some(word => grammar.not_plain.includes(word))) return false;
    if (!triggers.reads_operands) return !this.mayLeadTo(triggers.paths, []);
    if (words.length > grammar.max_paths || words.some(word => grammar.moves.includes(word))) return false;
    const named = words.map(word => (word === "~" || word.startsWith("~/") ? home + word.slice(1) : word));
    return !this.mayLeadTo(triggers.paths, named);
  }

  private mayHaveInstructions(unread: Unread, command: string): boolean {
    const { grammar, cwd } = this.data;
    const operands = command.match(new RegExp(grammar.operand, "g")) ?? [];
    const words = operands.slice(0, grammar.max_operands).map(word => word.replace(/["'\\]/g, ""));
    const moves = words.some(word => grammar.moves.includes(word));
    const folders = [cwd, ...(moves ? words.map(word => resolve(cwd, word)).filter(existsSync) : [])];
    return folders.flatMap(folder => words.map(word => resolve(folder, word))).some(path => isUnread(unread, path));
  }

  // The working folder counts too. A link could lead anywhere, so the worker follows it.
  private mayLeadTo(pieces: string[], paths: string[]): boolean {
    const unlinked = new Set(["/"]);
    for (const path of [".", ...paths]) {
      const absolute = resolve(this.data.cwd, path);
      const spelling = absolute.toLowerCase();
      if (pieces.some(piece => spelling.includes(piece))) return true;
      for (let step = absolute; !unlinked.has(step); step = dirname(step)) {
        if (lstatSync(step, { throwIfNoEntry: false })?.isSymbolicLink()) return true;
        unlinked.add(step);
      }
    }
    return false;
  }

  private isCurrent(): boolean {
    return this.data.files.every(([path, seen]) => isUnchanged(path, seen));
  }
}

// Whether instructions may wait for this path.
function isUnread({ top, marks, done, pieces }: Unread, path: string): boolean {
  if (pieces.some(piece => path.toLowerCase().includes(piece))) return true;
  if (!existsSync(path)) return false;
  for (let step = path; step !== top && step.startsWith(top); step = dirname(step)) {
    if (!done.includes(step) && marks.some(mark => existsSync(`${step}/${mark}`))) return true;
  }
  return false;
}

function unquoted(text: string): string {
  return text.replace(/['"]/g, "");
}

// The worker relies on no file that is younger than several milliseconds, so whole ones tell any later change.
function isUnchanged(path: string, seen: Signature): boolean {
  const status = statSync(path, { throwIfNoEntry: false });
  if (!status || !seen) return !status && !seen;
  const [changedNs, size, inode] = seen;
  return Math.abs(status.ctimeMs - changedNs / 1e6) < 1 && status.size === size && status.ino === inode;
}

// The replies that are under way, gathered from OpenCode's events. Asking it for each one would hold up its next request.
import type { MessageInfo, Part, StoredMessage } from "./api.ts";

export class Replies {
  private parts = new Map<string, Map<string | undefined, Part>>(); // by message, then by part

  begin({ id }: MessageInfo): void {
    if (!this.parts.has(id)) this.parts.set(id, new Map());
  }

  add(part: Part): void {
    this.parts.get(part.messageID ?? "")?.set(part.id, part);
  }

  // Nothing where the events have not told all of it.
  take(info: MessageInfo): StoredMessage | undefined {
    const gathered = this.parts.get(info.id);
    this.parts.delete(info.id);
    const parts = [...(gathered?.values() ?? [])];
    return parts.length && !parts.some(isUnfinished) ? { info, parts } : undefined;
  }
}

function isUnfinished(part: Part): boolean {
  return part.type === "tool" && !["completed", "error"].includes(part.state.status);
}

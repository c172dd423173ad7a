// The user's instructions, for the end of a system prompt. The worker leaves out what that prompt has already.
import type { Peer, Worker } from "./worker.ts";

export class Instructions {
  private latest?: { key: string; text: string };
  private inSubfolders: string[];

  // Of the files `inSubfolders`, the harness gives a folder's first by itself once the model reads there.
  constructor(inSubfolders: string[] = []) {
    this.inSubfolders = inSubfolders;
  }

  async after(system: string[], worker: Worker, peer: Peer): Promise<string[]> {
    const text = system.join("\n");
    const key = `${peer.describe().id}\n${text}`;
    if (this.latest?.key !== key) {
      const { context } = await worker.request(peer, "instructions", { text, in_subfolders: this.inSubfolders });
      this.latest = context === undefined ? undefined : { key, text: context };
    }
    return this.latest?.text ? [this.latest.text] : [];
  }

  // After a compaction, the files are read again.
  forget(): void {
    this.latest = undefined;
  }
}

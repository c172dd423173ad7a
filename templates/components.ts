// The skills, commands, agents and servers that the worker has prepared for a folder. See harnesses/component_writer.py.
import type { Offer } from "./protocol.ts";
import type { Peer, Worker } from "./worker.ts";

// Nothing where there are none. Only a user who has added or synced plugins waits for the worker here.
export async function partsFor(worker: Worker, directory: string): Promise<Offer | undefined> {
  if (!worker.mayHaveParts()) return undefined;
  const peer: Peer = {
    describe: () => ({ id: "parts", project: directory, cwd: directory }),
    tell: message => message.tell === "notice" && console.error(message.text),
    answer: () => null,
  };
  const { parts } = await worker.request(peer, "parts", {});
  return parts?.folder ? parts : undefined;
}

export function commandIn(text: string, offer: Offer | undefined): boolean {
  const name = /^\s*\/(\S+)/.exec(text)?.[1];
  return Boolean(offer?.commands.some(command => command.name === name));
}

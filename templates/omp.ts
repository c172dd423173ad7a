// The omp extension: subscribes to omp's events, forwards them to the worker, and applies the replies.
import { launchEnvironment } from "./environment.ts";
import type { OmpApi } from "./omp/api.ts";
import { followCompaction, followConversations } from "./omp/conversations.ts";
import { Subscriber } from "./omp/events.ts";
import { supplyParts } from "./omp/components.ts";
import { followPrompts } from "./omp/prompts.ts";
import { followTools } from "./omp/tools.ts";
import { HOOKS_COMMAND } from "./session.ts";
import { type Install, worker } from "./worker.ts";

// The worker finds omp's own folders by the variable, so `--profile` becomes that.
function environment(): Record<string, string> {
  const launched = launchEnvironment(process.cwd());
  const at = process.argv.findIndex(argument => /^--profile(=|$)/.test(argument));
  if (at >= 0) launched.OMP_PROFILE = process.argv[at].split("=")[1] ?? process.argv[at + 1];
  return launched;
}

export default async function (pi: OmpApi, install: Install): Promise<void> {
  const bridge = worker("omp", install, environment);
  const omp = new Subscriber(pi, bridge);
  followConversations(omp);
  followPrompts(omp);
  followTools(omp);
  followCompaction(omp);
  pi.registerCommand("hooks", {
    description: HOOKS_COMMAND,
    handler: async (_, ctx) => {
      const session = omp.sessionOf(ctx);
      await session?.ready;
      await session?.request("overview", {});
    },
  });
  await supplyParts(bridge);
}

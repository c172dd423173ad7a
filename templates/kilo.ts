// Kilo has the plugins of OpenCode 1.
import plugin, { type Context } from "./opencode.ts";
import type { Install } from "./worker.ts";

export default (context: Context, install: Install): Promise<object> => plugin(context, install, "kilo");

// omp's settings. Up to 18.2 they have `get(name)`; from 18.3 on, a registry has an object for each.
import { attempt } from "../environment.ts";
import type { Settings, SettingsRegistry } from "./api.ts";

let registry: SettingsRegistry | undefined;

// Where `get` exists the module does not, and Bun would go looking for it.
export async function prepareSettings(settings: Settings | undefined): Promise<void> {
  if (!settings || settings.get) return;
  registry ??= await import("@oh-my-pi/pi-coding-agent/config/registry" as string).catch(() => undefined);
}

export function setting<Value>(settings: Settings | undefined, name: string): Value | undefined {
  if (!settings) return undefined;
  return attempt(() => (settings.get ? settings.get(name) : registry?.lookup(name)?.get(settings))) as Value | undefined;
}

export function canReadSettings(settings: Settings | undefined): boolean {
  return setting(settings, "tools.approvalMode") !== undefined;
}

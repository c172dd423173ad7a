// Adds the parts to OpenCode's config. What the user has there under the same name stays.
import { readFileSync } from "node:fs";
import { attempt } from "../environment.ts";
import type { Context } from "../opencode2/api.ts";
import type { Json, Offer, OfferedServer } from "../protocol.ts";

// To name one language server switches all of OpenCode's own on, and those download programs.
const BUILT_IN_SERVERS = [
  "deno,typescript,vue,eslint,oxlint,biome,gopls,ruby-lsp,ty,pyright,elixir-ls,zls,csharp,razor,fsharp,sourcekit-lsp,rust",
  "clangd,svelte,astro,jdtls,kotlin-ls,yaml-ls,lua-ls,php intelephense,prisma,dart,ocaml-lsp,bash,terraform,texlab",
  "dockerfile,gleam,clojure-lsp,nixd,tinymist,haskell-language-server,julials",
].flatMap(names => names.split(","));

type Table = Record<string, unknown>;

export interface Config {
  skill_path_origins?: Table;
  skills?: { paths?: string[] };
  command?: Table;
  agent?: Table;
  mcp?: Json;
  lsp?: Table | boolean;
  permission?: string | Record<string, string | Table>;
}

// OpenCode 2 has other names for a login's keys, and a time limit for each stage.
function forOpenCode2({ timeout, oauth, ...rest }: OfferedServer): Table {
  const login = oauth && { oauth: { client_id: oauth.clientId, redirect_uri: oauth.redirectUri, scope: oauth.scope } };
  const limit = timeout && { timeout: { execution: timeout } };
  return JSON.parse(JSON.stringify({ ...rest, ...login, ...(limit || {}) })); // it refuses a key without a value
}

// `opencode run` puts quotes around an argument that has a blank, and so around a command with its arguments.
export function asTyped(text: string, commands: Set<string>): string {
  const [, whole, name] = /^"(\/(\S+) .*)"\s*$/s.exec(text) ?? [];
  return commands.has(name) ? whole.replaceAll('\\"', '"') : text;
}

// Returns the commands that are now ours.
export function addToConfig(config: Config, offer: Offer, isKilo = false): Set<string> {
  if (offer.skills.length) config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), `${offer.folder}/skills`] };
  // Kilo loads no skill from outside the project without this. Their files hold nothing that it would run.
  if (offer.skills.length && isKilo) config.skill_path_origins = { ...config.skill_path_origins, [`${offer.folder}/skills`]: { trusted: true } };
  const commands = offer.commands.filter(({ name }) => !config.command?.[name]);
  // OpenCode would put the arguments after a template that has no placeholder, and run the commands in them.
  for (const { name, description } of commands) (config.command ??= {})[name] = { description, template: `/${name} $999` };
  for (const { name, description, prompt, denied = [] } of offer.agents) {
    const permission = Object.fromEntries(denied.map(each => [each, "deny"]));
    (config.agent ??= {})[name] ??= { description, prompt, mode: "subagent", permission };
  }
  for (const [name, server] of Object.entries(offer.servers)) (config.mcp ??= {})[name] ??= server;
  addLanguageServers(config, offer);
  letIntoRoots(config, offer);
  withholdSkills(config, offer);
  return new Set(commands.map(({ name }) => name));
}

function addLanguageServers(config: Config, { languageServers = {} }: Offer): void {
  if (config.lsp === false || !Object.keys(languageServers).length) return;
  const others = config.lsp ?? Object.fromEntries(BUILT_IN_SERVERS.map(name => [name, { disabled: true }]));
  const table: Table = others === true ? {} : others;
  for (const [name, { command, args, extensions, initialization }] of Object.entries(languageServers)) {
    table[name] ??= { command: [command, ...args], extensions, initialization: initialization ?? undefined };
  }
  config.lsp = table;
}

// A plugin's texts send the model to its other files. A rule of the user's own on outside folders stays the last word.
function letIntoRoots(config: Config, { roots }: Offer): void {
  if (!roots.length || typeof config.permission === "string") return;
  const own = config.permission?.external_directory;
  if (typeof own === "string" || config.permission?.["*"]) return;
  const allowed = Object.fromEntries(roots.map(root => [`${root}/*`, "allow"]));
  config.permission = { ...config.permission, external_directory: { ...allowed, ...own } };
}

// OpenCode does not list a skill that it may not load.
function withholdSkills(config: Config, { withheld }: Offer): void {
  if (!withheld.length) return;
  const permission = typeof config.permission === "string" ? { "*": config.permission } : (config.permission ?? {});
  const own = typeof permission.skill === "string" ? { "*": permission.skill } : permission.skill;
  config.permission = { ...permission, skill: { ...own, ...Object.fromEntries(withheld.map(name => [name, "deny"])) } };
}

// OpenCode 2 has editors in place of a config.
export async function addToEditors(ctx: Context, offer: Offer): Promise<void> {
  await ctx.skill.transform(skills => {
    for (const { name, description } of offer.skills.filter(each => !skills.get(each.name))) {
      const path = `${offer.folder}/skills/${name}/SKILL.md`;
      const content = attempt(() => readFileSync(path, "utf8").replace(/^---\n.*?\n---\n/s, ""));
      if (content !== undefined) skills.add({ id: name, name, description, path, content });
    }
  });
  await ctx.command.transform(commands => {
    for (const { name, description } of offer.commands) {
      commands.add({
        name,
        description,
        execute: async ({ sessionID, prompt, delivery }) => {
          await ctx.session.prompt({ ...prompt, sessionID, delivery, text: `/${name} ${prompt.text}`.trim() });
        },
      });
    }
  });
  await ctx.agent.transform(agents => {
    for (const { name, description, prompt, denied = [] } of offer.agents.filter(each => !agents.get(each.name))) {
      agents.update(name, agent => {
        Object.assign(agent, { description, system: prompt, mode: "subagent" });
        agent.permissions.push(...denied.map(action => ({ action, resource: "*", effect: "deny" })));
      });
    }
    const folders = [`${offer.folder}/skills`, ...offer.roots];
    for (const { id } of agents.list()) {
      // Just after its own question about outside folders, and so before any rule of the user's.
      agents.update(id, ({ permissions }) => {
        const asking = permissions.findIndex(rule => rule.action === "external_directory" && rule.effect === "ask");
        const allowed = folders.map(folder => ({ action: "external_directory", resource: `${folder}/*`, effect: "allow" }));
        if (asking >= 0) permissions.splice(asking + 1, 0, ...allowed);
        permissions.push(...offer.withheld.map(name => ({ action: "skill", resource: name, effect: "deny" })));
      });
    }
  });
  await ctx.mcp.transform(servers => {
    for (const [name, server] of Object.entries(offer.servers)) {
      if (!servers.get(name)) servers.set(name, forOpenCode2(server));
    }
  });
}

// A server of the official MCP SDK on loopback. Its arguments are the folder with the SDK, and the revision to speak.
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";

const [folder, revision] = process.argv.slice(2);
const load = createRequire(`${folder}/`);
const { McpServer, createMcpHandler, fromJsonSchema } = load("@modelcontextprotocol/server");
const { NodeStreamableHTTPServerTransport, toNodeHandler } = load("@modelcontextprotocol/node");
const sessions = new Map();
const tokenFile = `${process.env.HOME}/token`;

function said(text) {
  return { content: [{ type: "text", text }] };
}

function newServer(dropConnections) {
  const server = new McpServer({ name: "sdk", version: "1" });
  const inputSchema = fromJsonSchema({ type: "object", properties: { title: { type: "string", "x-mcp-header": "Title" } } });
  server.registerTool("createIssue", { inputSchema }, ({ title }) => said(`made ${title}`));
  server.registerTool("grow", {}, () => {
    setTimeout(() => server.registerTool("grown", {}, () => said("grown")), 50);
    return said("growing");
  });
  server.registerTool("crash", {}, () => new Promise(() => setTimeout(dropConnections, 50)));
  return server;
}

async function withSessions(request, response) {
  const id = request.headers["mcp-session-id"];
  if (id && !sessions.has(id)) return response.writeHead(404).end();
  if (request.method === "DELETE") console.log(JSON.stringify({ deleted: id }));
  if (request.method === "GET") console.log(JSON.stringify({ listening: id }));
  if (id) return sessions.get(id).handleRequest(request, response);
  const transport = new NodeStreamableHTTPServerTransport({
    sessionIdGenerator: () => crypto.randomUUID(),
    onsessioninitialized: made => sessions.set(made, transport),
  });
  await newServer(() => http.closeAllConnections()).connect(transport);
  return transport.handleRequest(request, response);
}

const handle = revision === "2026-07-28" ? toNodeHandler(createMcpHandler(() => newServer(), { legacy: "reject" })) : withSessions;
const http = createServer((request, response) => {
  if (existsSync(tokenFile) && request.headers.authorization !== readFileSync(tokenFile, "utf8")) return response.writeHead(401).end();
  return handle(request, response);
});
http.listen(0, "127.0.0.1", () => console.log(JSON.stringify({ port: http.address().port })));
process.stdin.on("data", () => {
  sessions.clear(); // as after a restart
  console.log(JSON.stringify({ forgotten: true }));
});
process.stdin.on("end", () => process.exit());

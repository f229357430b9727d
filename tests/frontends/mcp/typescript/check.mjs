// Starts the server named by the arguments, and prints what the TypeScript SDK's client makes of it.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "check", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
const call = async (name, given) => client.callTool({ name, arguments: given });
const found = {
  tools: (await client.listTools()).tools.map((tool) => tool.name),
  prompts: (await client.listPrompts()).prompts.length,
  map: (await client.readResource({ uri: "contextos://map" })).contents[0].text,
  written: await call("record", { kind: "capture", text: "Call Zoë 📅" }),
  refused: await call("read", { path: "../outside.md" }),
};
await client.close();
console.log(JSON.stringify(found));

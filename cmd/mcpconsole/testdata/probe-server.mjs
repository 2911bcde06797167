// An MCP server that does to files and hosts whatever it is asked, so that tests can see what its sandbox allows.
import fs from "node:fs";
import readline from "node:readline";

// A path that may lie outside the sandbox comes as text, since the host would otherwise refuse the call.
const tools = {
  read: ({ text: path }) => fs.readFileSync(path, "utf8"),
  write: ({ text: path }) => (fs.writeFileSync(path, "changed"), "written"),
  link: ({ path, text: target }) => (fs.rmSync(path, { recursive: true }), fs.symlinkSync(target, path), "linked"),
  get: async ({ url }) => (await fetch(url)).text(),
  env: () => JSON.stringify(process.env),
};

async function answer({ method, params }) {
  if (method === "initialize") {
    return { result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "probe", version: "1" } } };
  }
  if (method === "tools/list") {
    return { result: { tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })) } };
  }
  if (method !== "tools/call") return { error: { code: -32601, message: "no such method" } };
  try {
    return { result: { content: [{ type: "text", text: await tools[params.name](params.arguments) }] } };
  } catch (error) {
    return { result: { content: [{ type: "text", text: error.message }], isError: true } };
  }
}

if (process.env.NEEDS_FILE) tools.read({ text: process.env.NEEDS_FILE + ".txt" });
if (process.env.NEEDS_URL) await tools.get({ url: process.env.NEEDS_URL });
readline.createInterface({ input: process.stdin }).on("line", async (line) => {
  const request = JSON.parse(line);
  if (request.id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id: request.id, ...(await answer(request)) }));
});

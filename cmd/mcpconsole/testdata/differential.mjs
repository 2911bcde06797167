// Uses all that four servers offer, with the TypeScript SDK as the client, and prints one line for each thing that it observes.
// Its argument is JSON: {modules, dir, gateway} or {modules, dir, servers}. A gateway serves all four, with prefixes in its
// names, and servers has a connection for each. A connection is {command, args, env} or {url, token}.
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const { modules, dir, gateway, servers } = JSON.parse(process.argv[2]);
const require = createRequire(modules + "/");
const sdk = (path) => require("@modelcontextprotocol/sdk/" + path);
const { Client } = sdk("client/index.js");
const { StdioClientTransport } = sdk("client/stdio.js");
const { StreamableHTTPClientTransport } = sdk("client/streamableHttp.js");
const { InMemoryTaskStore } = sdk("experimental/tasks/stores/in-memory.js");
const types = sdk("types.js");

const names = ["everything", "files", "memory", "app"];
const prefix = (server) => (gateway ? server + "__" : "");

// These differ from one run to the next, with or without a gateway.
const varying = [
  [dir, "DIR"],
  [/[0-9a-f]{8}-[0-9a-f-]{27}|\b[0-9a-f]{32}\b|\b[A-Z2-7]{26}\b/g, "ID"],
  [/\d{4}-\d\d-\d\dT[\d:.]+Z|\w{3} \w{3} \d\d \d{4} [\d:]+ GMT|\d+:\d\d:\d\d(\s[AP]M)?/g, "TIME"],
];

function observe(what, value) {
  const canonical = (key, inner) => {
    if (key === "_meta" && Object.keys(inner).length === 0) return undefined;
    if (key === "blob" && typeof inner === "string") return Buffer.from(inner, "base64").toString("latin1");
    return inner?.constructor === Object ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => a.localeCompare(b))) : inner;
  };
  const line = `${what}: ${JSON.stringify(value, canonical)}`;
  console.log(varying.reduce((text, [pattern, stand]) => text.replaceAll(pattern, stand), line));
}

async function step(what, run) {
  const outcome = await run().catch((error) => ({ thrown: error.message, code: error.code, data: error.data }));
  observe(what, outcome);
  return outcome;
}

const heard = [];

// next takes the first notification that matches, and waits for it if need be.
async function next(method, matches = () => true) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await new Promise((done) => setTimeout(done, 10))) {
    const at = heard.findIndex((notification) => notification.method === method && matches(notification.params));
    if (at >= 0) return heard.splice(at, 1)[0].params;
  }
  throw new Error(`no ${method} came that matches ${matches}`);
}

const logged = (start) => next("notifications/message", ({ data }) => data.startsWith(start));

// answer replies to a server's request, as a task if the server asks for one.
const answer = (result) => async (request, extra) => {
  observe("request", request);
  const reply = request.params.mode === "url" ? { action: "accept" } : result;
  if (!request.params.task) return reply;
  const task = await extra.taskStore.createTask({ ttl: null });
  await extra.taskStore.storeTaskResult(task.taskId, "completed", reply);
  return { task: { ...task, status: "working" } };
};

async function connect({ url, token, ...program }) {
  const capabilities = {
    roots: { listChanged: true },
    sampling: {},
    elicitation: { form: {}, url: {} },
    tasks: { list: {}, cancel: {}, requests: { sampling: { createMessage: {} }, elicitation: { create: {} } } },
    extensions: { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } },
  };
  const client = new Client({ name: "differential", version: "1" }, { capabilities, taskStore: new InMemoryTaskStore() });
  client.setRequestHandler(types.ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(dir).href, name: "work" }] }));
  const sample = { role: "assistant", model: "scripted", content: { type: "text", text: "a sample" } };
  client.setRequestHandler(types.CreateMessageRequestSchema, answer(sample));
  client.setRequestHandler(types.ElicitRequestSchema, answer({ action: "accept", content: { name: "Ada", interpretation: "snake" } }));
  client.fallbackNotificationHandler = async (notification) => heard.push(notification);
  // The SDK handles a reply before a notification that came just ahead of it, and then finds the notification's token unknown.
  client.onerror = (error) => /unknown token|AbortError/.test(error.message) || observe("the SDK complains", error.message);
  const headers = { Authorization: `Bearer ${token}` };
  await client.connect(
    url ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }) : new StdioClientTransport(program),
  );
  return client;
}

const shared = gateway && (await connect(gateway));
const clients = Object.fromEntries(await Promise.all(names.map(async (name) => [name, shared ?? (await connect(servers[name]))])));
const { everything } = clients;

// list joins what the servers list, without prefixes and without the gateway's own tools.
async function list(method, field, capability) {
  const entries = [];
  for (const client of new Set(Object.values(clients))) {
    if (client.getServerCapabilities()[capability]) entries.push(...(await client[method]())[field]);
  }
  if (!gateway || capability === "resources") return entries;
  return entries.filter(({ name }) => name.includes("__")).map((entry) => ({ ...entry, name: entry.name.split("__")[1] }));
}

// The servers may still be starting, and this tool is the last that a server adds once it knows its client.
let tools;
while (!(tools = await list("listTools", "tools", "tools")).some(({ name }) => name === "trigger-elicitation-request-async")) {
  await next("notifications/tools/list_changed");
}
const prompts = await list("listPrompts", "prompts", "prompts");
const resources = await list("listResources", "resources", "resources");
const templates = await list("listResourceTemplates", "resourceTemplates", "resources");
for (const entry of [...tools, ...prompts, ...resources, ...templates]) observe("listed", entry);
const unused = new Set([...tools, ...prompts].map(({ name }) => name));

function call(server, name, args = {}, { shown = (result) => result, ...options } = {}) {
  unused.delete(name);
  const run = () => clients[server].callTool({ name: prefix(server) + name, arguments: args }, undefined, options).then(shown);
  return step(`call ${name}`, run);
}

async function usePromptsAndResources() {
  for (const [name, args] of [
    ["simple-prompt"],
    ["args-prompt", { city: "Oslo" }],
    ["args-prompt", {}],
    ["completable-prompt", { department: "Sales", name: "Eve" }],
    ["resource-prompt", { resourceType: "Text", resourceId: "3" }],
  ]) {
    unused.delete(name);
    await step(`prompt ${name}`, () => everything.getPrompt({ name: prefix("everything") + name, arguments: args }));
  }
  const ref = { type: "ref/prompt", name: prefix("everything") + "completable-prompt" };
  await step("complete", () => everything.complete({ ref, argument: { name: "department", value: "S" } }));
  const context = { arguments: { department: "Sales" } };
  await step("complete", () => everything.complete({ ref, argument: { name: "name", value: "" }, context }));
  for (const { uriTemplate: uri } of templates) {
    await step("complete", () => everything.complete({ ref: { type: "ref/resource", uri }, argument: { name: "resourceId", value: "7" } }));
    await step("read", () => everything.readResource({ uri: uri.replace("{resourceId}", "7") }));
  }
  for (const { uri } of resources) {
    const server = { demo: "everything", memory: "memory", ui: "app" }[uri.split(":")[0]];
    await step(`read ${uri}`, () => clients[server].readResource({ uri }));
  }
  await step("read", () => everything.readResource({ uri: "demo://resource/missing" }));
}

async function useEverything() {
  const use = (...args) => call("everything", ...args);
  await step("ping", () => everything.ping());
  await step("log level", () => everything.setLoggingLevel("debug"));
  await use("echo", { message: 'é "quoted" \u2028 <b> 🙂' });
  await use("get-sum", { a: 2 ** 53, b: 0.1 });
  await use("get-sum", { a: "one" });
  await use("get-annotated-message", { messageType: "error", includeImage: true });
  await use("get-env", {}, { shown: ({ content }) => JSON.parse(content[0].text).GREETING });
  await use("get-resource-links", { count: 4 });
  await use("get-resource-reference", { resourceType: "Blob", resourceId: 2 });
  await use("get-structured-content", { location: "Chicago" });
  await use("get-tiny-image");
  await use("get-roots-list");
  observe("log", await logged("Roots updated"));

  heard.length = 0;
  const { content } = await use("gzip-file-as-resource", { name: "a.gz", data: "data:text/plain,hello" });
  await next("notifications/resources/list_changed");
  await step("read", () => everything.readResource({ uri: content[0].uri }));
  observe("resources", (await list("listResources", "resources", "resources")).map(({ uri }) => uri));

  const reports = [];
  await use("trigger-long-running-operation", { duration: 1, steps: 4 }, { onprogress: (report) => reports.push(report) });
  observe("progress", reports[0]);
  const cancelling = new AbortController();
  const cancel = { signal: cancelling.signal, onprogress: () => cancelling.abort("enough") };
  await use("trigger-long-running-operation", { duration: 2, steps: 10 }, cancel);

  await use("trigger-sampling-request", { prompt: "hello" });
  await use("trigger-elicitation-request");
  await use("trigger-url-elicitation", { url: "http://127.0.0.1/consent" });
  await use("trigger-url-elicitation", { url: "http://127.0.0.1/consent", errorPath: true });
  await use("trigger-sampling-request-async", { prompt: "hello" });
  await use("trigger-elicitation-request-async");

  await use("toggle-simulated-logging");
  await next("notifications/message", ({ data }) => /level.message/.test(data));
  await use("toggle-simulated-logging");
  const { uri } = resources[0];
  await step("subscribe", () => everything.subscribeResource({ uri }));
  observe("log", await logged("Received Subscribe"));
  await use("toggle-subscriber-updates");
  observe("updated", await next("notifications/resources/updated"));
  await use("toggle-subscriber-updates");
  await step("unsubscribe", () => everything.unsubscribeResource({ uri }));
  observe("log", await logged("Received Unsubscribe"));
}

async function useTasks() {
  const { tasks } = everything.experimental;
  const research = (args) => tasks.callToolStream({ name: prefix("everything") + "simulate-research-query", arguments: args });
  unused.delete("simulate-research-query");
  // What the status says at a given moment depends on timing.
  const lasting = ({ statusMessage, ...task }) => task;
  for await (const { type, task, result, error } of research({ topic: "python", ambiguous: true })) {
    if (type !== "taskStatus") observe(type, task ? lasting(task) : (result ?? error.message));
  }
  for (const status of ["input_required", "completed"]) {
    observe("status", lasting(await next("notifications/tasks/status", (task) => task.status === status)));
  }
  await next("notifications/tasks/status", ({ statusMessage }) => statusMessage === "Generating report...");

  const { taskId } = (await research({ topic: "cancelled" }).next()).value.task;
  await step("cancel", () => tasks.cancelTask(taskId).then(lasting));
  await step("get", () => tasks.getTask(taskId).then(lasting));
  await step("tasks", async () => (await tasks.listTasks()).tasks.map(lasting));
  await step("cancel again", () => tasks.cancelTask(taskId).catch(({ code }) => code));
  await step("get unknown", () => tasks.getTask("unknown").catch(({ code }) => code));
}

async function useFiles() {
  const use = (...args) => call("files", ...args);
  const path = `${dir}/notes/a.txt`;
  await use("list_allowed_directories");
  await use("create_directory", { path: `${dir}/notes` });
  await use("write_file", { path, content: "one\r\ntwo é\nthree\n" });
  await use("edit_file", { path, edits: [{ oldText: "two", newText: "2" }] });
  await use("edit_file", { path, edits: [{ oldText: "absent", newText: "" }] });
  await use("read_file", { path });
  await use("read_text_file", { path, tail: 2 });
  await use("read_media_file", { path });
  await use("read_multiple_files", { paths: [path, `${dir}/missing`] });
  await use("get_file_info", { path });
  await use("move_file", { source: path, destination: `${dir}/notes/b.txt` });
  await use("list_directory", { path: `${dir}/notes` });
  await use("list_directory_with_sizes", { path: `${dir}/notes` });
  await use("directory_tree", { path: `${dir}/notes` });
  await use("search_files", { path: dir, pattern: "**/b.*" });
}

async function useMemory() {
  const use = (...args) => call("memory", ...args);
  const { uri } = resources.find((resource) => resource.uri.startsWith("memory:"));
  const entities = ["tea", "cup"].map((name) => ({ name, entityType: "thing", observations: ["warm"] }));
  const relations = [{ from: "tea", to: "cup", relationType: "is in" }];
  await step("subscribe", () => clients.memory.subscribeResource({ uri }));
  await use("create_entities", { entities });
  observe("updated", await next("notifications/resources/updated", (params) => params.uri === uri));
  await use("create_relations", { relations });
  await use("add_observations", { observations: [{ entityName: "tea", contents: ["green"] }] });
  await use("add_observations", { observations: [{ entityName: "absent", contents: [] }] });
  await use("search_nodes", { query: "green" });
  await use("open_nodes", { names: ["tea", "cup"] });
  await use("delete_observations", { deletions: [{ entityName: "tea", observations: ["warm"] }] });
  await use("delete_relations", { relations });
  await use("delete_entities", { entityNames: ["cup"] });
  await use("read_graph");
}

async function useApp() {
  await call("app", "get-time");
  await step("the App's own call", () => clients.app.callTool({ name: "get-time", arguments: {} }));
}

for (const use of [usePromptsAndResources, useEverything, useTasks, useFiles, useMemory, useApp]) await use();
if (unused.size > 0) throw new Error(`the script does not use ${[...unused]}`);
for (const client of Object.values(clients)) client.onerror = undefined;
await Promise.all(Object.values(clients).map((client) => client.close()));

// Reads every list with the TypeScript SDK, which throws at anything that breaks its schemas, and prints the entries' names.
// Its arguments are the directory that has the SDK, which client to use (1, 2 or 2-modern), and the server's command line.
const [directory, version, command, ...args] = process.argv.slice(2);
const load = require('node:module').createRequire(directory + '/');
const { Client } = load(version === '1' ? '@modelcontextprotocol/sdk/client/index.js' : '@modelcontextprotocol/client');
const { StdioClientTransport } = load(version === '1' ? '@modelcontextprotocol/sdk/client/stdio.js' : '@modelcontextprotocol/client/stdio');

async function main() {
  const options = version === '2-modern' ? { versionNegotiation: { mode: { pin: '2026-07-28' } } } : {};
  const client = new Client({ name: 'strict', version: '1' }, options);
  await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  const entries = [
    ...(await client.listTools()).tools,
    ...(await client.listPrompts()).prompts,
    ...(await client.listResources()).resources,
    ...(await client.listResourceTemplates()).resourceTemplates,
  ];
  console.log(entries.map(entry => entry.name).join('\n'));
  await client.close();
}

main().catch(error => {
  console.error(error);
  process.exit(1);
});

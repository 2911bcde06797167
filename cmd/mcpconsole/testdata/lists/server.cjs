// A legacy MCP server whose results are the files of a directory, sent byte for byte. "tools/list" is in tools_list.json.
// It does not answer while the directory has a file called "held".
const fs = require('node:fs');
const path = require('node:path');
const readline = require('node:readline');

const inDirectory = name => path.join(process.argv[2], name);

function serve() {
  if (fs.existsSync(inDirectory('held'))) return setTimeout(serve, 20);
  readline.createInterface({ input: process.stdin }).on('line', line => {
    const { id, method } = JSON.parse(line);
    if (id === undefined) return;
    const file = inDirectory(method.replaceAll('/', '_') + '.json');
    const head = `{"jsonrpc":"2.0","id":${JSON.stringify(id)},`;
    if (fs.existsSync(file)) process.stdout.write(Buffer.concat([head + '"result":', fs.readFileSync(file), '}\n'].map(Buffer.from)));
    else process.stdout.write(head + '"error":{"code":-32601,"message":"no such method"}}\n');
  });
}
serve();

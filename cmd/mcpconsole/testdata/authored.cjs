// A small server that the tests edit while it runs. Its last tool is named by lib/name.cjs.
const fs = require('fs')
const name = require('./lib/name.cjs')
const save = () => fs.writeFileSync(__dirname + '/state.json', JSON.stringify(Math.random()))
const text = text => ({ content: [{ type: 'text', text }] })
const counted = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] }
const tool = (name, outputSchema) => ({ name, inputSchema: { type: 'object' }, outputSchema, annotations: { readOnlyHint: true } })
const methods = {
  initialize: p => ({
    protocolVersion: p.protocolVersion, serverInfo: { name: 'authored', version: '1' },
    capabilities: { tools: { listChanged: true }, resources: {}, prompts: {} },
  }),
  'tools/list': () => ({ tools: [tool('say'), tool('count', counted), tool(name)] }),
  'tools/call': async ({ arguments: { result, wait = 0, crash } }) => {
    save()
    await new Promise(done => setTimeout(done, wait))
    if (crash) throw new RangeError(crash)
    return result ?? text(`${name} answers`)
  },
  'resources/list': () => ({ resources: [{ uri: 'note://index', name: 'index' }] }),
  'resources/templates/list': () => ({ resourceTemplates: [{ uriTemplate: 'note://by/{title}{?lang}', name: 'note' }] }),
  'resources/read': ({ uri }) => ({ contents: [{ uri, mimeType: 'text/plain', text: `${name} has\n${uri}` }] }),
  'prompts/list': () => ({ prompts: [{ name: 'greet', arguments: [{ name: 'who', required: true }] }] }),
  'prompts/get': p => ({ messages: [{ role: 'user', content: { type: 'text', text: `${name} greets ${p.arguments.who}` } }] }),
}
save()
require('readline').createInterface({ input: process.stdin }).on('line', async line => {
  const { id, method, params } = JSON.parse(line)
  if (id === undefined) return
  const reply = methods[method] ? { result: await methods[method](params) } : { error: { code: -32601, message: 'unknown method' } }
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...reply }))
})

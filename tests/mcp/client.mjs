// An official TypeScript client that lists, reads and writes, and prints what it got as JSON.
import { createRequire } from "node:module";

const { folder, library, mode, url, key, approver, forms } = JSON.parse(process.argv[2]);
const require = createRequire(`${folder}/`);
const { Client, StreamableHTTPClientTransport } = library.endsWith("/client")
  ? require(library)
  : { ...require(`${library}/client/index.js`), ...require(`${library}/client/streamableHttp.js`) };
const bearer = (token) => ({ headers: { Authorization: `Bearer ${token}` } });

const questions = [];
const capabilities = forms ? { elicitation: { form: {} } } : {};
const client = new Client({ name: "test", version: "1" }, { capabilities, versionNegotiation: { mode } });
if (forms) {
  client.setRequestHandler("elicitation/create", ({ params }) => {
    questions.push(params.message);
    return { action: "accept", content: {} };
  });
}
const transport = new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit: bearer(key) });
await client.connect(transport);

const { tools } = await client.listTools();
const read = await client.callTool({ name: "shop_customers_get", arguments: { id: 17 } });
const write = () => client.callTool({ name: "shop_customers_update", arguments: { id: 17, credit: 250 } });
const writes = [await write()];
if (writes[0].isError) {
  const id = writes[0]._meta["toolbooth/confirmation-id"];
  await fetch(`${url}/api/v1/confirmations/${id}/approve`, { method: "POST", ...bearer(approver) });
  writes.push(await write());
}
const version = transport.protocolVersion;
console.log(JSON.stringify({ version, names: tools.map((tool) => tool.name), read, writes, questions }));
await client.close();

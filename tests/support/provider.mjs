// oauth2-mock-server on loopback, steered through standard input. Each line in gets one line of JSON back.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const { OAuth2Server } = await import(createRequire(`${process.argv[2]}/`).resolve("oauth2-mock-server"));
const server = new OAuth2Server();
await server.issuer.keys.generate("RS256");
await server.start(0, "127.0.0.1");
server.issuer.url = `http://127.0.0.1:${server.address().port}`;

let person = {};
server.service.on("beforeTokenSigning", (token, { body }) =>
  Object.assign(token.payload, body.resource && { aud: body.resource }, person.claims),
);
server.service.on("beforeUserinfo", (answer) => Object.assign(answer.body, person.userinfo));

const commands = {
  person: (next) => (person = next),
  key: async ({ algorithm }) => (await server.issuer.keys.generate(algorithm)).kid,
  token: ({ claims, kid }) =>
    server.issuer.buildToken({
      kid,
      scopesOrTransform(_header, payload) {
        for (const [name, value] of Object.entries(claims)) payload[name] = value ?? undefined;
      },
    }),
};

console.log(JSON.stringify(server.issuer.url));
for await (const line of createInterface({ input: process.stdin })) {
  const { command, ...options } = JSON.parse(line);
  console.log(JSON.stringify(await commands[command](options)));
}
process.exit();

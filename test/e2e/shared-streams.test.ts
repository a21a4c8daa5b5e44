// Streams that carry the answers of several calls: a session's GET stream, and that of the legacy SSE transport.
import { describe, expect, test } from "bun:test";
import { scriptedUser, text } from "../support/scripted-http.ts";

const answer = (id, result = text("ok")) => JSON.stringify({ jsonrpc: "2.0", id, result });
const HUGE = Buffer.alloc(2 ** 28 + 2 ** 21, "x");
const DEEP = "[".repeat(600) + "]".repeat(600);

/** How four calls end, of which three are under way when the server sends these parts of an event for the second. */
async function batchWith(transport, partsFor) {
  const stream = Promise.withResolvers();
  const held = [];
  const send = async (...parts) => {
    const response = await stream.promise;
    for (const part of ["data: ", ...parts, "\r\n\r\n"]) response.write(part);
  };
  const accepting = (respond) => (request) => {
    respond(request);
    return request.end(202);
  };
  const onStream = (result) => accepting(({ id }) => send(answer(id, result)));
  const user = await scriptedUser({
    GET({ stream: open, response }) {
      open();
      if (transport === "sse") response.write("event: endpoint\ndata: /mcp\n\n");
      stream.resolve(response);
      return true;
    },
    ...(transport === "sse" && {
      initialize: onStream({
        protocolVersion: "2024-11-05",
        capabilities: { tools: {} },
        serverInfo: { name: "s", version: "1" },
      }),
      "tools/list": onStream({ tools: [{ name: "t", inputSchema: { additionalProperties: true } }] }),
    }),
    "tools/call": accepting(({ id, params }) => {
      if (params.arguments.n === 4) return send(answer(id));
      held[params.arguments.n - 1] = id;
      if (Object.keys(held).length < 3) return;
      send(...partsFor(held[1]));
      send(answer(held[0]));
      send(answer(held[2]));
    }),
  });
  user.configure({ s: { type: transport, url: user.url } });
  const envelopes = await user.batch(4, "--concurrency", "3", "--timeout", "30");
  return envelopes.map(({ error }) => error?.code ?? "ok");
}

describe.each(["http", "sse"])("over %s", (transport) => {
  test.each([
    [
      "is too large",
      (id) => ['{"result":{"text":"', HUGE, `"},"jsonrpc":"2.0","id":${id}}`],
      "LIMIT_EXCEEDED",
    ],
    [
      "is too deep, and hides its ID",
      (id) => [`{"took":1,"id":${id},"jsonrpc":"2.0","result":${DEEP}}`],
      "LIMIT_EXCEEDED",
    ],
    [
      "is not JSON, and hides its ID",
      (id) => [`{"jsonrpc":"2.0","result":{"n":NaN},"id":${id},"took":1}`],
      "MCP_PROTOCOL_ERROR",
    ],
  ])("an answer that %s fails only its own call", async (_, partsFor, code) => {
    expect(await batchWith(transport, partsFor)).toEqual(["ok", code, "ok", "ok"]);
  });
});

test("a notification that is too large fails no call", async () => {
  const start = '{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"';
  const partsFor = (id) => [start, HUGE, `"}}\n\ndata: ${answer(id)}`];
  expect(await batchWith("http", partsFor)).toEqual(["ok", "ok", "ok", "ok"]);
});

test("an endless event on a call's own stream fails that call at the limit", async () => {
  const user = await scriptedUser({
    "tools/call"({ nth, stream, response }) {
      if (nth > 1) return;
      stream();
      response.write("data: ");
      response.write(HUGE);
      return true;
    },
  });
  const envelopes = await user.batch(2, "--keep-going", "--timeout", "30");
  expect(envelopes.map(({ error }) => error?.code ?? "ok")).toEqual(["LIMIT_EXCEEDED", "ok"]);
});

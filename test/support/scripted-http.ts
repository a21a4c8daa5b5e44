import { once } from "node:events";
import { createServer } from "node:http";
import { atEnd, sandbox } from "./sandbox.ts";

export const text = (value) => ({ content: [{ type: "text", text: String(value) }] });

const capabilities = { tools: {}, resources: { subscribe: true } };
const tools = [{ name: "t", inputSchema: { type: "object", additionalProperties: true } }];

/**
 * A user whose server `s` runs in this process. `on` maps an MCP method, or GET, to a handler. What that returns is
 * the result; `true` means that it has answered, and nothing means the usual answer.
 */
export async function scriptedUser(on = {}, { era = "legacy", sessions = true, user = sandbox() } = {}) {
  const counts = {};
  const usual = {
    "tools/list": { tools },
    "tools/call": text("ok"),
    ...(era === "modern"
      ? { "server/discover": { supportedVersions: ["2026-07-28"], capabilities } }
      : {
          initialize: {
            protocolVersion: "2025-11-25",
            capabilities,
            serverInfo: { name: "s", version: "1" },
          },
          ping: {},
          "resources/subscribe": {},
        }),
  };
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await Array.fromAsync(request)).toString();
    const { id, method = request.method, params } = body ? JSON.parse(body) : {};
    const message = (fields) => JSON.stringify({ jsonrpc: "2.0", id, ...fields });
    const end = (status, headers = {}, content = "") =>
      Boolean(response.writeHead(status, headers).end(content));
    const json = (status, fields) => end(status, { "content-type": "application/json" }, message(fields));
    const stream = () => {
      response.writeHead(200, { "content-type": "text/event-stream" }).write(": open\n\n");
      return (fields) => Boolean(response.write(`data: ${message(fields)}\n\n`)) || true;
    };
    counts[method] = (counts[method] ?? 0) + 1;
    const nth = counts[method];
    if (method === "initialize" && sessions) response.setHeader("mcp-session-id", String(nth));
    const call = { id, nth, params, headers: request.headers, response, end, json, stream };
    const result = (await on["*"]?.(call)) ?? (await on[method]?.(call)) ?? usual[method];
    if (result === true) return;
    if (request.method !== "POST") end(405);
    else if (id === undefined) end(202);
    else if (result)
      json(200, { result: { ...(era === "modern" && { resultType: "complete" }), ...result } });
    else json(400, { error: { code: -32601, message: "Method not found" } });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  atEnd(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/mcp`;
  user.configure({ s: { url } });

  return {
    ...user,
    url,
    received: (method) => counts[method] ?? 0,
    call: (...flags) => user.run(["tools", "call", "s", "t", ...flags]),
    /** Calls `t` with `n` from 1 to `count`, and gives the envelopes. */
    async batch(count, ...flags) {
      const lines = Array.from({ length: count }, (_, n) => `{"tool":"t","arguments":{"n":${n + 1}}}\n`);
      const { stdout } = await user.run(["tools", "batch", "s", ...flags], { stdin: lines.join("") });
      return stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line));
    },
  };
}

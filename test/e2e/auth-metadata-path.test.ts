import { expect, test } from "bun:test";
import { startMockProvider } from "../support/mock-provider.ts";
import { sandbox } from "../support/sandbox.ts";

test("a challenge may name the server's metadata by its path alone", async () => {
  const [mock, user] = [startMockProvider(), sandbox()];
  const auth = { type: "client_credentials", clientId: "app", clientSecret: "the-job-secret" };
  user.configure({ s: { url: mock.url, auth } });
  mock.quirks.route = ({ url, headers }) => {
    if (url.endsWith("/about"))
      return Response.json({ resource: mock.url, authorization_servers: [mock.issuer] });
    if (url.includes("protected-resource")) return new Response(null, { status: 404 });
    if (url !== mock.url || headers.has("authorization")) return undefined;
    return new Response(null, {
      status: 401,
      headers: { "www-authenticate": 'Bearer resource_metadata="/about"' },
    });
  };
  expect((await user.run(["tools", "call", "s", "hello", "--result", "text"])).stdout).toBe("hi\n");
});

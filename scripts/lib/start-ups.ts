import { join } from "node:path";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { DEMO_SERVER_ARGUMENT } from "../../src/platform/self.ts";
import { createDemo } from "../../src/serve/demo-server.ts";

const call = (server: string): string[] => ["tools", "call", server, "add", "a=2", "b=3"];
/** The most frequent first. */
const START_UPS = [
  [...call("web"), "--keep-alive"],
  [...call("local"), "--keep-alive"],
  // Most servers still speak this version.
  [...call("web"), "--protocol", "2025-11-25"],
  call("web"),
  call("local"),
  ["servers", "list"],
  ["help"],
  ["run", "echo.ts"],
];

/**
 * Runs an executable that records the code it uses, and gives the files that it wrote. Laying that code out
 * together spares the real executable a twentieth of its page faults.
 */
export async function recordStartUps(recorder: string, home: string): Promise<string[]> {
  const handler = createMcpHandler(createDemo);
  await using server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: (request) => handler.fetch(request),
  });
  const local = { command: recorder, args: [DEMO_SERVER_ARGUMENT] };
  await Bun.write(
    join(home, ".mcpcmd/config.json"),
    JSON.stringify({ mcpServers: { web: { url: server.url }, local } }),
  );
  await Bun.write(join(home, ".claude.json"), JSON.stringify({ mcpServers: { imported: local } }));
  await Bun.write(join(home, ".cursor/mcp.json"), JSON.stringify({ mcpServers: { other: local } }));
  await Bun.write(join(home, ".codex/config.toml"), '[mcp_servers.imported]\ncommand = "other"\n');
  await Bun.write(
    join(home, "echo.ts"),
    'import { connect } from "mcpcmd"; await (await connect("web")).tools.echo({ message: "hello" });',
  );

  async function run(args: string[], orderFile?: string): Promise<void> {
    const { SystemRoot } = process.env;
    const env = { HOME: home, USERPROFILE: home, SystemRoot, BUN_AOT_ORDER_OUT: orderFile };
    const child = Bun.spawn([recorder, ...args], { cwd: home, env, stdio: ["ignore", "ignore", "pipe"] });
    if ((await child.exited) !== 0)
      throw new Error(`mcpcmd ${args.join(" ")} failed: ${await child.stderr.text()}`);
  }

  const orderFiles: string[] = [];
  try {
    for (const [index, args] of START_UPS.entries()) {
      const orderFile = join(home, `${index}.order`);
      // The first run fills the caches.
      await run(args);
      await run(args, orderFile);
      orderFiles.push(orderFile);
    }
  } finally {
    await run(["daemon", "stop"]);
  }
  return orderFiles;
}

// With keep-alive, the daemon looks the server up and makes the call. Nothing but the speed may show that.
import { afterEach, describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { keptUser, stopDaemons, textOf } from "../support/keep-alive.ts";
import { finish, until } from "../support/sandbox.ts";
import { fixture, listen } from "../support/servers.ts";

afterEach(stopDaemons);

/** A user whose server `q` is kept already. */
async function withKeptServer(fields = {}, variables = {}) {
  const user = keptUser(variables);
  const server = user.server("quirky");
  user.configure({ q: { ...server, env: { ...server.env, KEY: "sk-live-4f9Qz81LmX0p" }, ...fields } });
  await user.call("q count");
  const calls = () => user.log().filter((line) => line === "tools/call").length;
  return { ...user, calls };
}

/** Stops a process until the end of the block. */
function freeze(pid) {
  process.kill(pid, "SIGSTOP");
  return { [Symbol.dispose]: () => void process.kill(pid, "SIGCONT") };
}

/** `--verbose` makes the command do its own lookup. Gives the delegated run, which must read the same. */
async function bothWays(user, words, options) {
  const shown = ({ code, stdout, stderr }) => ({
    code,
    stdout,
    stderr: stderr.replace(/^\[\d+ ms\] .*\n/gm, ""),
  });
  const delegated = await user.call(words, options);
  expect(shown(delegated)).toEqual(shown(await user.call(`${words} --verbose`, options)));
  return delegated;
}

const FORM = 'schema:={"type":"object","properties":{"n":{"type":"integer"}}}';

test.skipIf(!existsSync("/proc/self/io")).each(["", " --session work"])(
  "the call is delegated, so the command reads no config%s",
  async (flag) => {
    const user = keptUser();
    const padding = 1_000_000;
    const config = JSON.stringify({ mcpServers: { q: user.server("quirky") } });
    user.write("~/.mcpcmd/config.json", config + " ".repeat(padding));
    await user.call(`q count${flag}`);
    // A shell's count includes its children that have ended.
    const readsConfig = async (more = "") => {
      const line = `mcpcmd tools call q count${flag}${more} > /dev/null && grep rchar /proc/$$/io; true`;
      return Number(/\d+/.exec((await user.shell(line)).stdout)[0]) > padding;
    };
    expect(await readsConfig(" --verbose")).toBe(true);
    // On a busy machine, the daemon may be too late for a call.
    expect([await readsConfig(), await readsConfig(), await readsConfig()]).toContain(false);
  },
);

describe("a delegated call reads like any other", () => {
  test("in its results, errors and guards", async () => {
    const user = await withKeptServer({ disabledTools: ["die"] });
    const quoteKey = 'text={"jsonrpc":"2.0","id":$ID,"error":{"code":1,"message":"$KEY"}}';
    for (const [words, expected, env] of [
      ["q reflect big:=12345678901234567890 price:=1.10", '{"big":12345678901234567890,"price":1.10}'],
      ["q fail", "TOOL_ERROR"],
      ["q refuse", "not today"],
      ["q liar", "breaks its output schema"],
      [`q raw ${quoteKey}`, "[REDACTED]"],
      ["q typed id=x", "INVALID_ARGUMENTS"],
      ["q cuont", "mcpcmd tools list q --brief"],
      ["qq count", "SERVER_NOT_FOUND"],
      ["q die", "POLICY_DENIED"],
      ["q count --read-only", "POLICY_DENIED"],
      ["q count", "POLICY_DENIED", { MCPCMD_READ_ONLY: "1" }],
      ["q count", "MOCK_MISSING", { MCPCMD_MOCK: "1" }],
      ["q count --locked", "mcpcmd.lock"],
      ["q reflect --detach", "did not run as a task"],
      [`q ask ${FORM}`, "INPUT_REQUIRED"],
      [`q ask ${FORM} --answer {"n":"x"}`, "--answer does not fit"],
      [`q ask ${FORM} --answer {"n":9007199254740993}`, "9007199254740993"],
      ["q hang --timeout 1", '"outcome":"unknown"'],
    ]) {
      const { stdout, stderr } = await bothWays(user, words, { env });
      expect(stdout + stderr).toContain(expected);
    }
    expect(textOf(await user.call("q count"))).toBe("2");
  });

  test("after a project's file is edited or broken", async () => {
    const user = keptUser();
    user.write(".mcp.json", { mcpServers: { q: user.server("quirky") } });
    await user.call("q count --trust-project");
    expect((await bothWays(user, "q count")).json.error.code).toBe("APPROVAL_REQUIRED");
    user.write(".mcp.json", "{");
    expect((await bothWays(user, "q count --trust-project")).json.error.code).toBe("SERVER_NOT_FOUND");
  });

  test("when a host's denial is in a folder that a relative variable names", async () => {
    const user = keptUser({ CURSOR_CONFIG_DIR: "settings" });
    user.write("~/.cursor/mcp.json", { mcpServers: { q: user.server("quirky") } });
    user.write("settings/cli-config.json", { permissions: { deny: ["Mcp(q:count)"] } });
    await user.call("q reflect");
    expect((await bothWays(user, "q count")).json.error?.code).toBe("POLICY_DENIED");
  });

  test("when a kept remote server goes down, and another takes its place", async () => {
    const user = keptUser();
    const remote = await listen(fixture("quirky"));
    user.write("~/.claude.json", { mcpServers: { q: { type: "http", url: remote.url } } });
    user.write("~/.cursor/mcp.json", { mcpServers: { q: user.server("quirky") } });
    await user.call("q count");
    await remote.stop();
    const { stderr } = await user.call("q count");
    expect(stderr.match(/Passing over/g)).toHaveLength(1);
    expect(stderr).toContain('does not mark "count" as read-only');
    await bothWays(user, "q count");
  });

  test("when a session's server is called from another folder", async () => {
    const user = keptUser();
    user.write(".mcp.json", { mcpServers: { q: user.server("quirky") } });
    await user.call("q count --session work --trust-project");
    const elsewhere = { cwd: user.env.TMPDIR };
    expect((await bothWays(user, "q reflect --session work --trust-project", elsewhere)).code).toBe(0);
    expect((await bothWays(user, "q reflect --session work", elsewhere)).code).toBe(2);
  });

  test("in failover, which tries and names a broken server once", async () => {
    const user = keptUser();
    const broken = { command: "sh", args: ["-c", `echo tried >> ${user.path("log")}; exit 1`] };
    user.write("~/.claude.json", { mcpServers: { q: broken } });
    user.write("~/.cursor/mcp.json", { mcpServers: { q: { url: (await listen(fixture("quirky"))).url } } });
    const env = { NO_PROXY: "example.com" };
    await user.call("q count", { env });
    expect(await user.processes()).toHaveLength(2);
    const before = user.log().length;
    const { stderr } = await user.call("q count", { env });
    expect(stderr.match(/Passing over/g)).toHaveLength(1);
    const perCall = user.log().length - before;
    await user.call("q count --verbose", { env });
    expect(user.log().length - before).toBe(2 * perCall);
  });
});

describe("files that are another's in the daemon", () => {
  test.each(["/dev/stdin", "/dev/fd/7", "pipe"])(
    "an envFile at %s is read once, by the command",
    async (path) => {
      const user = await withKeptServer();
      const envFile = user.path(path);
      user.write("~/.cursor/mcp.json", { mcpServers: { e: { ...user.server("quirky"), envFile } } });
      const call = async (text) => {
        user.write("values", text);
        const feed = path === "pipe" ? "rm -f pipe; mkfifo pipe; cat values > pipe &" : "";
        const line = `${feed} mcpcmd tools call e whoami --input '{}' < values 7< values`;
        return (await user.shell(line)).json.data.structuredContent.env.WHO;
      };
      expect([await call(""), await call("WHO=a"), await call("WHO=a")]).toEqual([undefined, "a", "a"]);
    },
  );

  test("a host's config on stdin is not passed over", async () => {
    const user = keptUser();
    user.write("~/.config/opencode/opencode.json", {
      mcp: { q: { type: "local", command: Object.values(fixture("quirky")).flat() } },
    });
    user.write("off", { mcp: { q: { enabled: false } } });
    const call = (input) =>
      user.shell(`OPENCODE_CONFIG=/dev/stdin mcpcmd tools call q count --input '{}' < ${input}`);
    expect(textOf(await call("/dev/null"))).toBe("1");
    expect((await call("off")).json.ok).toBe(false);
  });
});

describe("when the daemon fails", () => {
  test("a call that it had sent is not sent again", async () => {
    const user = await withKeptServer();
    const pid = await user.daemonPid();
    const command = user.startCall("q hang");
    await until(() => user.calls() === 2);
    process.kill(pid, "SIGKILL");
    expect((await finish(command)).json).toMatchObject({
      server: { name: "q" },
      error: { code: "CONNECTION_LOST", outcome: "unknown" },
    });
    expect(user.calls()).toBe(2);
  });

  test("Ctrl+C says that a call may have run, also if the daemon hangs", async () => {
    const user = await withKeptServer();
    const pid = await user.daemonPid();
    const command = user.startCall("q hang");
    await until(() => user.calls() === 2);
    using _ = freeze(pid);
    command.kill("SIGINT");
    expect((await finish(command)).json.error).toMatchObject({ code: "CANCELLED", outcome: "unknown" });
  });

  test("one that hangs holds up no other server, and makes no call when it wakes", async () => {
    const user = await withKeptServer();
    const pid = await user.daemonPid();
    {
      using _ = freeze(pid);
      user.configure({
        ...JSON.parse(user.read("~/.mcpcmd/config.json")).mcpServers,
        own: { ...fixture("quirky"), keepAlive: false },
      });
      expect(textOf(await user.call("own count"))).toBe("1");
    }
    let command = null;
    {
      using _ = freeze(pid);
      command = user.startCall("q count");
      await Bun.sleep(1000);
    }
    expect(textOf(await finish(command))).toBe("2");
    expect(user.calls()).toBe(2);
  });

  test("a remote task is followed on", async () => {
    const user = keptUser();
    const { url } = await listen(fixture("tasks"), { env: { LOG: user.path("log") } });
    user.configure({ s: { url } });
    await user.call("s bump");
    const pid = await user.daemonPid();
    const terminal = user.startOnTerminal(["tools", "call", "s", "endless"]);
    await terminal.waitFor("still at it");
    process.kill(pid, "SIGKILL");
    await terminal.waitFor("opened a fresh connection");
    terminal.type("\x03");
    expect((await terminal.finish()).screen).toContain("The task's ID is");
  });
});

describe("on a terminal", () => {
  const ask = (user) => user.startOnTerminal(["tools", "call", "q", "ask", FORM]);

  test("an answer reaches the server", async () => {
    const terminal = ask(await withKeptServer());
    await terminal.waitFor("Server q asks for input: Well?");
    terminal.type("7\r");
    await terminal.waitFor("Send this?");
    terminal.type("y\r");
    expect((await terminal.finish()).screen).toContain('{\\"n\\":7}');
  });

  test("the server's time limit ends the question", async () => {
    const terminal = ask(await withKeptServer({ toolTimeoutMs: 500 }));
    const { code, screen } = await terminal.finish();
    expect([code, screen]).toEqual([5, expect.stringContaining("did not answer tools/call")]);
  });

  test("a VS Code input is asked for by the command", async () => {
    const user = await withKeptServer();
    user.write(".vscode/mcp.json", {
      inputs: [{ id: "who", type: "promptString" }],
      servers: { v: { ...fixture("quirky"), env: { WHO: "${input:who}" } } },
    });
    const terminal = user.startOnTerminal(["tools", "call", "v", "whoami", "--trust-project"]);
    await terminal.waitFor("needs");
    terminal.type("Ada\r");
    expect((await terminal.finish()).screen).toContain('"WHO":"Ada"');
  });

  test("progress shows", async () => {
    const user = await withKeptServer();
    const terminal = user.startOnTerminal(["tools", "call", "q", "steps", "total=2", "ms=20"]);
    expect((await terminal.finish()).screen).toContain("working");
  });

  test("Ctrl+C leaves the connection", async () => {
    const user = await withKeptServer();
    const terminal = ask(user);
    await terminal.waitFor("Well?");
    terminal.type("\x03");
    expect((await terminal.finish()).code).toBe(130);
    const [{ connections }] = await user.processes();
    expect(connections).toMatchObject([{ clients: 0 }]);
  });
});

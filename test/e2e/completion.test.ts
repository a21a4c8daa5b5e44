import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { catalog, tool } from "../support/catalog.ts";
import { atEnd, binary, root, sandbox, until } from "../support/sandbox.ts";

const user = sandbox();
const inputSchema = { type: "object", properties: { path: {}, tail: {} } };
const files = catalog(user, "files", [
  tool("read", "Reads a file. It must exist.", { inputSchema }),
  tool("$(touch owned)", "\x1b[2J"),
  tool("two\nlines", ""),
]);
user.configure({ "my files": { ...files.definition, env: { ...files.definition.env, TOKEN: `\${TOKEN}` } } });
await user.run(["tools", "list", "my files"], { env: { TOKEN: "set only for this run" } });
user.write("~/home.json", { mcpServers: { "at-home": { command: "false" } } });
user.write("notes.json", { mcpServers: { extra: { command: "false" } } });
user.write("~/.mcpcmd/pipelines/greet.yaml", "steps: [{type: prompt, provider: mock, prompt: 'Hi {city}'}]");
const orders = join(root, "fixtures/extensions/orders");

const complete = (...words) => user.run(["completion", "bash", "--", ...words]);

test.each([
  [["to"], ["tools"]],
  [
    ["--pretty", "tools", "c"],
    ["call", "check"],
  ],
  [["help", "resources", "w"], ["watch"]],
  [["tools", "list", "--br"], ["--brief"]],
  [["tools", "call", "--loc"], ["--locked"]],
  [["tools", "list", "--loc"], []],
  [["tools", "call", "--result", "t"], ["text"]],
  [["tools", "call", "--result=s"], ["--result=structured"]],
  [
    ["tools", "call", "--result", "text", ""],
    ["my files", "demo"],
  ],
  [["tools", "lock", "demo", "mcpcmd:"], ["mcpcmd:user/my files"]],
  [["--config", "notes.json", "inspect", "e"], ["extra"]],
  [["--config", "~/home.json", "inspect", "a"], ["at-home"]],
  [["servers", "remove", "m"], ["my files"]],
  [
    ["tools", "call", "my files", ""],
    ["read", "$(touch owned)"],
  ],
  [["tools", "call", "my files", "read", "path=x", "t"], ["tail="]],
  [["tools", "call", "nowhere", ""], []],
  [["tools", "list", "-", "--", ""], []],
  [["run", "g"], ["greet"]],
  [["run", "greet", "--ci"], ["--city"]],
  [["--ext", orders, "or"], ["orders"]],
  [["--ext", orders, "orders", "lo"], ["lookup"]],
  [["nonsense", ""], []],
])("%j completes to %j", async (words, expected) => {
  const { code, stdout } = await complete(...words);
  expect(code).toBe(0);
  expect(stdout.match(/^[^\t\n]+/gm) ?? []).toEqual(expected);
});

test("tools come from the cache, described safely, and no server starts", async () => {
  const { stdout } = await complete("tools", "get", "my files", "");
  expect(stdout).toBe("read\tReads a file\n$(touch owned)\t\\u001b[2J\n");
  expect(files.log("start")).toHaveLength(1);
});

const shells = [
  [["bash", "--norc"], 'eval "$(mcpcmd completion bash)"'],
  [["zsh", "-f"], 'autoload compinit; compinit -u; eval "$(mcpcmd completion zsh)"'],
  [["fish", "--no-config"], "mcpcmd completion fish | source"],
];

for (const [shell, setUp] of shells) {
  const isMissing = !Bun.which(shell[0]) && !process.env.CI;
  test.skipIf(isMissing)(`Tab works in ${shell[0]}, and a tool's name stays text`, async () => {
    const env = { ...user.env, TOKEN: "another", TERM: "dumb", PATH: `${dirname(binary)}:${user.env.PATH}` };
    const child = Bun.spawn(shell, { cwd: user.cwd, env, terminal: { data() {} } });
    atEnd(() => child.kill("SIGKILL"));
    const enter = async (line, file) => {
      child.terminal.write(`${line} > ${file}\r`);
      return until(() => existsSync(user.path(file)) && user.read(file), line);
    };
    await enter(`${setUp}; echo ready`, `${shell[0]}-0`);
    const got = await enter("mcpcmd to\tg\tmcpcmd:\t\\$\t", `${shell[0]}-1`);
    expect(JSON.parse(got)).toMatchObject({
      operation: "tools.get",
      data: { tool: { name: "$(touch owned)" } },
    });
    const quoted = await enter(`mcpcmd tools get 'my files' re\t`, `${shell[0]}-2`);
    expect(JSON.parse(quoted).data?.tool.name).toBe("read");
    expect(existsSync(user.path("owned"))).toBe(false);
  });
}

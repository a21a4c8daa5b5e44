// The packed package, installed in a project outside the checkout.
import { describe, expect, test } from "bun:test";
import { cpSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { example } from "../support/extensions.ts";
import { noKeychain, startKeychain } from "../support/keychain.ts";
import { approve, signIn, startOAuth } from "../support/oauth.ts";
import { pack, projectWith, startProgram } from "../support/package.ts";
import {
  isMissing,
  memory,
  noMemory,
  noPlaywright,
  notion,
  playwright,
  tool,
} from "../support/real-servers.ts";
import { atEnd, finish, root, sandbox } from "../support/sandbox.ts";
import {
  everything,
  everythingOverHttp,
  everythingOverSse,
  filesystem,
  fixture,
} from "../support/servers.ts";

const [node20, node22] = [tool("node20/bin/node"), tool("node22/bin/node")];
const deno = join(root, "node_modules/.bin/deno");
const checker = (name) => tool(`package-checks/node_modules/.bin/${name}`);
const runtimes = {
  Bun: [process.execPath],
  Deno: [deno, "run", "--allow-all"],
  ...(!isMissing("Node 22", node22) && { "Node 22": [node22] }),
};

const tarball = await pack();
const project = await projectWith(tarball);
cpSync(join(root, "fixtures/library"), project.cwd, { recursive: true });
const urls = (await Promise.all([everythingOverHttp(), everythingOverSse()])).map(({ url }) => url);

/** With nothing but `strict` and `nodenext`, so the package's declarations are checked too. */
function compile(...files) {
  const tsc = ["node", join(root, "node_modules/typescript/bin/tsc")];
  return finish(startProgram([...tsc, "--strict", "--module", "nodenext", "--noEmit", ...files], project));
}

describe.each(Object.entries(runtimes))("under %s", (_, runtime) => {
  const start = (file, args, user) => startProgram([...runtime, project.path(file), ...args], user);

  test("the suite passes, the library prints nothing, and the process ends by itself", async () => {
    const user = sandbox();
    const tools = [{ name: "read", inputSchema: { type: "object" } }];
    const result = { content: [], structuredContent: { big: 7 } };
    const catalog = fixture("catalog", user.write("catalog.json", { tools, result }));
    const kept = { ...catalog, env: { LOG: user.path("kept.log") } };
    user.configure({ everything, catalog, kept, curious: fixture("curious") });
    user.write("~/.codex/config.toml", `[mcp_servers.from-toml]\nurl = "${urls[0]}"\n`);
    user.write("~/.cursor/mcp.json", `// A comment\n{"mcpServers": {"from-jsonc": {"url": "${urls[0]}"},}}`);
    cpSync(join(root, "fixtures/pipelines/sum.yaml"), user.path("sum.yaml"));
    await user.run(["providers", "add", "model", "--", "tr", "a-z", "A-Z"]);
    await user.run(["tools", "lock", "catalog"]);
    atEnd(() => user.run(["daemon", "stop"]));

    const suite = await finish(start("suite.ts", [...urls, example("orders")], user));
    expect(suite.json).toEqual({ checked: 13, failures: {} });
    expect(suite).toMatchObject({ code: 0, stderr: "" });

    // The command line finds the server that the library left running.
    expect((await user.run(["tools", "call", "kept", "read", "--keep-alive"])).code).toBe(0);
    expect(user.read("kept.log").match(/^start/gm)).toHaveLength(1);
    expect((await user.run(["daemon", "stop"])).code).toBe(0);
  });

  test("oauth keeps its tokens in the caller's store", async () => {
    const child = start("sign-in.ts", ["store", (await startOAuth()).url], sandbox());
    const reader = child.stdout.getReader();
    const nextLine = async () => new TextDecoder().decode((await reader.read()).value) || child.stderr.text();
    await fetch(await approve((await nextLine()).trim(), "ada"));
    expect(JSON.parse(await nextLine())).toEqual({
      before: "AUTH_REQUIRED",
      after: "ada",
      withoutStore: "KEYCHAIN_ERROR",
    });
    expect([await child.exited, await child.stderr.text()]).toEqual([0, ""]);
  });

  test.skipIf(noKeychain)("the command line's sign-in is found, refreshed, and still its own", async () => {
    const [{ variables }, oauth] = await Promise.all([startKeychain(), startOAuth()]);
    const user = sandbox(variables);
    user.configure({ remote: { url: oauth.url } });
    oauth.lifetime = 1;
    await signIn(user, ["remote"], { user: "ada" });
    oauth.lifetime = 3600;
    await Bun.sleep(1100);

    const result = await finish(start("sign-in.ts", ["keychain", "remote"], user));
    expect(result).toMatchObject({ stdout: "ada\n", stderr: "" });
    expect((await user.run(["tools", "call", "remote", "whoami", "--result", "text"])).stdout).toBe("ada\n");
    expect(oauth.grants).toEqual(["authorization_code", "refresh_token"]);
  });
});

test.skipIf(isMissing("Node 20", node20))("an older Node gets one clear error", async () => {
  const { code, stderr } = await finish(
    startProgram([node20, project.write("old.js", 'import "mcpcmd";')], project),
  );
  expect(code).toBe(1);
  expect(stderr).toMatch(/^Error: The mcpcmd library needs Node 22 or later.* This is Node 20/m);
  expect(stderr.length).toBeLessThan(1500);
});

test.skipIf(isMissing("publint", checker("publint")))("publint and attw find nothing", async () => {
  const commands = [
    [checker("publint"), "run", "--strict", tarball],
    [checker("attw"), "--profile", "esm-only", tarball],
  ];
  for (const command of commands) {
    const { code, stdout, stderr } = await finish(startProgram(command, project));
    expect(code, stdout + stderr).toBe(0);
  }
});

test("programs pass a strict tsc and Deno's check", async () => {
  expect(await compile("suite.ts", "sign-in.ts")).toMatchObject({ stdout: "", code: 0 });
  const checked = await finish(startProgram([deno, "check", "--quiet", "suite.ts", "sign-in.ts"], project));
  expect(checked).toMatchObject({ stderr: "", code: 0 });
});

describe("the declarations from mcpcmd types", () => {
  async function declare(file, servers) {
    const user = sandbox();
    user.configure(servers);
    const { stdout, stderr, code } = await user.run(["types"]);
    expect(code, stderr).toBe(0);
    project.write(file, stdout);
    return { stdout, stderr };
  }

  test.skipIf(noPlaywright() || isMissing("Notion's server", notion.args[0]) || noMemory())(
    "accept right calls to real servers, and refuse wrong ones",
    async () => {
      const servers = {
        everything,
        files: filesystem(project.cwd),
        memory: memory(project.path("memory.json")),
        playwright,
        notion,
      };
      expect((await declare("real.d.ts", servers)).stderr).toBe("");
      expect(await compile("real.d.ts", "typed-calls.ts")).toMatchObject({ stdout: "", code: 0 });
    },
  );

  test("are valid for any names and descriptions, and hold no code of the server's", async () => {
    const pieces = [
      "*/",
      "/*",
      '"',
      "'",
      "`",
      "${",
      "\\",
      "\n",
      "\r",
      "\u2028",
      "\0",
      "}",
      "$",
      "é",
      "😀",
      " ",
      "7",
    ];
    const words = ["new", "class", "Input", "Output", "then", "__proto__", "constructor", "string", "tsType"];
    const text = fc.string({ unit: fc.constantFrom(...pieces, ...words), maxLength: 4 });
    const code = "INJECTED";
    const property = fc.record(
      {
        title: text,
        description: text,
        default: text,
        pattern: text,
        enum: fc.uniqueArray(text, { minLength: 1 }),
      },
      { requiredKeys: [] },
    );
    const schema = fc.record({
      type: fc.constant("object"),
      description: text,
      properties: fc.dictionary(text, property, { maxKeys: 3 }),
    });
    const anyTool = fc.record({ name: text, description: text, inputSchema: schema, outputSchema: schema });
    const withArgument = (name, a) => ({ name, inputSchema: { type: "object", properties: { a } } });
    const tools = [
      ...fc.sample(anyTool, 150),
      withArgument("type", { tsType: code }),
      withArgument("list", { tsType: [code] }),
      withArgument("enum", { enum: [1], tsEnumNames: [code] }),
      withArgument("file", { $ref: project.write("other.json", { const: code }) }),
      { name: "no schema" },
      { name: "api", inputSchema: { openapi: "3.0.0", info: {}, paths: {} } },
      withArgument("tree", {
        anyOf: [{ type: "null" }, { type: "array", items: { $ref: "#/properties/a" } }],
      }),
      withArgument("loop by anchor", { $anchor: "a", oneOf: [{ type: "null" }, { $ref: "#a" }] }),
      withArgument("loop by pointer", { anyOf: [{ type: "null" }, { $ref: "#/properties/a" }] }),
      { name: "loop by root", inputSchema: { $ref: "#/$defs/a", $defs: { a: { allOf: [{ $ref: "#" }] } } } },
    ];
    const odd = fixture("catalog", project.write("odd.json", { tools }));
    const { stdout, stderr } = await declare("odd.d.ts", { odd });
    expect(stdout).not.toContain(code);
    const untyped = stderr
      .trimEnd()
      .split("\n")
      .map((line) => /^The input of odd (.*) is left untyped/.exec(line)?.[1]);
    expect(untyped).toEqual(["file", "loop by anchor", "loop by pointer", "loop by root"]);

    const names = tools.map(({ name }) => name).filter((name) => name !== "then");
    const uses = `import type { Servers } from "mcpcmd"; export const names: (keyof Servers["odd"])[] = ${JSON.stringify(names)};`;
    expect(await compile("odd.d.ts", project.write("odd-uses.ts", uses))).toMatchObject({
      stdout: "",
      code: 0,
    });
  });
});

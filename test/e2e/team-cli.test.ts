import { describe, expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { create } from "tar";
import { writeExtension } from "../support/extensions.ts";
import { noKeychain, startKeychain } from "../support/keychain.ts";
import { signIn, startOAuth } from "../support/oauth.ts";
import { atEnd, binary, finish, root, sandbox } from "../support/sandbox.ts";

const COMMIT = "git add -A && git -c user.name=Test -c user.email=test@example.com commit -qm Change";

/** The CLI of the manual, as a git repository. */
async function publish() {
  const author = sandbox();
  const page = readFileSync(join(root, "docs/team-clis.md"), "utf8");
  for (const [, title, body] of page.matchAll(/^```\w+ title="(.+)"\n([\s\S]*?)^```$/gm))
    author.write(title, body);
  const git = async (line) => {
    const { code, stdout, stderr } = await author.shell(line, { cwd: author.path("acme") });
    expect(code, stderr).toBe(0);
    return stdout.trim();
  };
  await git(`git init -q && ${COMMIT} && git tag v1`);
  const change = (from, to) => {
    author.write("acme/mcpcmd-extension.json", author.read("acme/mcpcmd-extension.json").replace(from, to));
    return git(`${COMMIT} && git rev-parse HEAD`);
  };
  return { author, git, change, url: `file://${author.path("acme")}` };
}

/** Links the executable under this name, and gives a function that runs a shell line with it. */
function linkAs(user, name) {
  mkdirSync(user.path("bin"));
  symlinkSync(binary, user.path(`bin/${name}`));
  return (line) => user.shell(line, { env: { PATH: `${user.path("bin")}:${user.env.PATH}` } });
}

const lookup = async (user) => (await user.run(["acme", "lookup", "--id", "7"])).stdout;

test("a colleague installs the CLI from git and uses it under its own name", async () => {
  const [{ url }, user] = [await publish(), sandbox()];
  const shell = linkAs(user, "acme");
  expect((await shell("acme --version")).stdout).not.toBe("1.2.0\n");
  expect((await user.run(["ext", "add", url])).json.data.parts).toContainEqual({
    kind: "command",
    name: "acme refund",
    runs: "refund.yaml",
  });

  for (const [line, expected] of [
    ["acme lookup --id 7", "Ticket 7 is open."],
    ["acme lookup --id 7 --json", '"command":"acme lookup"'],
    ["acme --version", "1.2.0"],
    ["acme", "replies words"],
    ["acme help --json", "acme refund"],
    ["acme replies words --help", "acme replies words <text>"],
    ["acme lookup", "Try: acme lookup --help"],
    ["acme lokup --json", '"operation":"acme"'],
    ["acme lokup", "Try: acme help"],
    ["acme lookup --id 7 --locked", "acme tools lock"],
    ["acme config list", "None."],
    ["acme auth status", "No credentials."],
    [
      `eval "$(acme completion bash)"; COMP_LINE="acme replies w"; COMP_POINT=14; _acme acme w; echo "[$COMPREPLY]"`,
      "[words]",
    ],
  ]) {
    const { stdout, stderr } = await shell(line);
    expect(stdout + stderr, line).toContain(expected);
    expect(stdout + stderr, line).not.toMatch(/(?<![/.])mcpcmd(?!-test|\.lock)/);
  }
});

test("a command of the CLI comes before a built-in one, which advice still reaches", async () => {
  const user = sandbox();
  const files = { "p.yaml": "steps: [{type: program, command: 'false'}]" };
  await user.run(["ext", "add", writeExtension(user, "ops", { run: { pipeline: "p.yaml" } }, { files })]);
  const shell = linkAs(user, "ops");
  expect((await shell("ops run")).stderr).toContain("Try: mcpcmd run --resume");
  expect((await shell("ops run --nope")).stderr).toContain("Try: ops run --help");
});

test("ext update follows the ref, and a failure leaves the earlier version", async () => {
  const [{ url, git, change }, user] = [await publish(), sandbox()];
  await user.run(["ext", "add", `${url}#v1`]);
  const commit = await change("is open", "is closed");
  await user.run(["ext", "update"]);
  expect(await lookup(user)).toContain("is open");
  await user.run(["ext", "add", `git+${url}#${commit.slice(0, 8)}`]);
  expect((await user.run(["ext", "list"])).json.data.extensions).toMatchObject([
    { commit, source: `${url}#${commit.slice(0, 8)}` },
  ]);

  await user.run(["ext", "add", url]);
  await change("is closed", "is late");
  expect((await user.run(["ext", "update", "acme"])).code).toBe(0);
  await change("${id}", "${di}");
  expect((await user.run(["ext", "update"])).stderr).toMatch(
    /acme stays as it was. mcpcmd-extension.json:\d+.*\$\{di\}/s,
  );
  for (const source of [`${url}#nothing`, `${url}#--orphan=x`, `${url}-gone`])
    expect((await user.run(["ext", "add", "--force", source])).json.error.message).toStartWith(
      "Cannot fetch",
    );
  await git(`git checkout -q v1 -- . && ln -s ../outside link && ${COMMIT}`);
  expect((await user.run(["ext", "update"])).stderr).toContain("the link link leads outside");
  expect(await lookup(user)).toContain("is late");
  expect(readdirSync(user.env.TMPDIR).filter((name) => name.includes("fetch"))).toEqual([]);
});

test("no hook runs, and a hook's variables lead git nowhere else", async () => {
  const [{ url, author, git }, user] = [await publish(), sandbox()];
  author.write("acme/hooks/post-checkout", `#!/bin/sh\ntouch ${user.path("ran")}\n`);
  await git(`chmod +x hooks/* && ${COMMIT}`);
  user.write("~/.gitconfig", "[core]\nhooksPath = hooks\n");
  expect((await user.run(["ext", "add", url], { env: { GIT_DIR: user.path("other") } })).code).toBe(0);
  expect(readdirSync(user.cwd)).toEqual([]);
});

describe("a tarball", () => {
  const pack = async (author, paths, options) => {
    const file = author.path("acme-1.2.0.tgz");
    await create({ file, cwd: author.cwd, gzip: true, ...options }, paths);
    return file;
  };

  test("is installed from a file or a URL, whose token stays hidden", async () => {
    const [{ author }, user] = [await publish(), sandbox()];
    symlinkSync("refund.yaml", author.path("acme/alias.yaml"));
    const file = await pack(author, ["acme"]);
    expect((await user.run(["ext", "add", `file://${file}`])).code).toBe(0);
    expect(user.read("~/.mcpcmd/extensions/acme/alias.yaml")).toContain("steps");

    const server = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      fetch: ({ url }) =>
        url.endsWith("=FAKE123") ? new Response(Bun.file(file)) : new Response("", { status: 403 }),
    });
    atEnd(() => server.stop(true));
    const add = (query) => user.run(["ext", "add", "--force", `${server.url}acme.tgz${query}`]);
    expect((await add("")).stderr).toContain("HTTP 403");
    const { code, stdout } = await add("?token=FAKE123");
    expect([code, stdout.includes("FAKE")]).toEqual([0, false]);
    expect(await lookup(user)).toContain("is open");
  });

  test("that is damaged, or leads outside its folder, changes nothing", async () => {
    const [{ author }, user] = [await publish(), sandbox()];
    const file = await pack(author, ["acme"]);
    await user.run(["ext", "add", file]);
    const whole = readFileSync(file);
    const outside = author.write("outside", "text");
    const withLink = (name, target) => () => {
      symlinkSync(target, author.path(`acme/${name}`));
      return pack(author, ["acme/mcpcmd-extension.json", "acme/refund.yaml", `acme/${name}`], {
        preservePaths: true,
      });
    };
    for (const spoil of [
      () => author.write(file, whole.subarray(0, whole.length / 2)),
      () => author.write(file, "<html>"),
      () => pack(author, ["outside"]),
      () =>
        pack(author, ["mcpcmd-extension.json", "refund.yaml", "../outside"], {
          cwd: author.path("acme"),
          preservePaths: true,
        }),
      withLink("absolute", outside),
      withLink("up", "../outside"),
    ]) {
      await spoil();
      expect((await user.run(["ext", "update"])).stderr, String(spoil)).toContain("Cannot fetch");
    }
    expect(existsSync(join(user.env.TMPDIR, "outside"))).toBe(false);
    expect(await lookup(user)).toContain("is open");
  });
});

test.skipIf(noKeychain)("auth and config act on the CLI's own servers and settings", async () => {
  const [oauth, keychain] = await Promise.all([startOAuth(), startKeychain()]);
  const user = sandbox(keychain.variables);
  const api = { url: oauth.url, auth: { type: "oauth" } };
  user.configure({ other: api });
  const commands = { me: { mcpCall: { backend: "api", tool: "whoami" } } };
  const more = { mcpBackends: { api: { transport: "http", ...api } }, config: { region: {} } };
  await user.run(["ext", "add", writeExtension(user, "shop", commands, more)]);
  const shell = linkAs(user, "shop");
  expect((await shell("shop me")).stderr).toContain("Try: shop auth login api");

  const start = (args, { env } = {}) =>
    Bun.spawn([user.path("bin/shop"), ...args], {
      env: { ...user.env, ...env },
      stdin: "pipe",
      stderr: "pipe",
    });
  expect((await signIn({ ...user, start, run: (...args) => finish(start(...args)) }, [])).code).toBe(0);
  expect((await shell("shop me")).stdout).toBe("ada");
  expect((await user.run(["auth", "status", "other"])).stdout).toContain("missing");
  user.write("job/p.yaml", "steps: [{ type: mcp, server: other, tool: whoami }]");
  await user.run(["ext", "add", writeExtension(user, "job", { me: { pipeline: "p.yaml" } })]);
  symlinkSync(binary, user.path("bin/job"));
  expect((await shell("job auth status")).stdout).toContain("other");
  expect((await shell("shop config set region eu && shop config get region")).stdout).toEndWith("\neu\n");
});

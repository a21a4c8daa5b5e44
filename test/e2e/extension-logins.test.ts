import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeExtension } from "../support/extensions.ts";
import { noKeychain, startKeychain } from "../support/keychain.ts";
import { atEnd, sandbox } from "../support/sandbox.ts";

const SECRET = "correct-horse-9";

/** Serves an extension as `acme.tgz` and as `acme.git`, to those who have the secret. Gives the URLs with it. */
async function publish() {
  const author = sandbox();
  writeExtension(author, "acme", { hello: { upstream: "true" } });
  const { code, stderr } = await author.shell(
    `tar czf acme.tgz acme && cd acme && git init -q && git add -A &&
     git -c user.name=Test -c user.email=test@example.com commit -qm Add &&
     git update-server-info && mv .git ../acme.git`,
  );
  expect(code, stderr).toBe(0);
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const { pathname, search } = new URL(request.url);
      const hasLogin = request.headers.get("authorization") === `Basic ${btoa(`ada:${SECRET}`)}`;
      if (!hasLogin && search !== `?sha=main&private_token=${SECRET}`)
        return new Response("", { status: 401, headers: { "www-authenticate": 'Basic realm="acme"' } });
      const file = Bun.file(author.path(pathname.slice(1)));
      return (await file.exists()) ? new Response(file) : new Response("", { status: 404 });
    },
  });
  atEnd(() => server.stop(true));
  const { host } = server.url;
  // With a ref, git fetches the whole history, which is all that plain files can serve.
  return [
    `http://ada:${SECRET}@${host}/acme.git#HEAD`,
    `http://ada:${SECRET}@${host}/acme.tgz`,
    `http://${host}/acme.tgz?sha=main&private_token=${SECRET}`,
  ];
}

async function add(user, url) {
  const { code, stdout, stderr } = await user.run(["ext", "add", "--force", url]);
  expect(code, stdout + stderr).toBe(0);
  const stored = readdirSync(user.path("~/.mcpcmd"), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"));
  expect(stored.join() + stdout + stderr).not.toContain(SECRET);
  return stderr;
}

test("without a keychain, the login in a source's URL is kept nowhere", async () => {
  const user = sandbox();
  for (const url of await publish()) {
    expect(await add(user, url)).toContain("was not saved");
    const { code, stderr } = await user.run(["ext", "update"]);
    expect([code, stderr]).toEqual([2, expect.stringContaining("with the whole URL")]);
  }
  expect((await user.run(["ext", "list"])).json.data.extensions[0].source).toContain("acme.tgz?sha=");
});

test.skipIf(noKeychain)(
  "the keychain has the login for as long as the extension has that source",
  async () => {
    const keychain = await startKeychain();
    const user = sandbox(keychain.variables);
    for (const url of await publish()) {
      await add(user, url);
      expect([(await user.run(["ext", "update"])).code, keychain.count()]).toEqual([0, 1]);
    }
    await user.run(["ext", "remove", "acme"]);
    expect(keychain.count()).toBe(0);
  },
);

test("a tarball's path that leads through a file is no internal error", async () => {
  const user = sandbox();
  user.write("notes", "");
  expect((await user.run(["ext", "add", "notes/acme.tgz"])).json.error.code).toBe("CONFIG_INVALID");
});

test("a missing temporary folder is named", async () => {
  const user = sandbox();
  const { json } = await user.run(["ext", "add", "acme.git"], { env: { TMPDIR: user.path("gone") } });
  expect(json.error).toMatchObject({
    code: "CONFIG_INVALID",
    message: expect.stringContaining(user.path("gone")),
  });
});

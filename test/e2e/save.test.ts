import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { basename } from "node:path";
import { catalog, tool } from "../support/catalog.ts";
import { sandbox } from "../support/sandbox.ts";
import { everything, filesystem } from "../support/servers.ts";

const bytes = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
const base64 = bytes.toString("base64");
const blob = (uri, mimeType) => ({ type: "resource", resource: { uri, mimeType, blob: base64 } });

function serving(content, more = {}) {
  const user = sandbox();
  const server = catalog(user, "s", [tool("get", "")], { result: { content, ...more } });
  user.configure({ s: server.definition });
  return { user, server, save: (folder) => user.run(["tools", "call", "s", "get", "--save", folder]) };
}

test("saves server-everything's image and blob", async () => {
  const user = sandbox();
  user.configure({ all: everything });
  const call = ["tools", "call", "all", "get-tiny-image"];
  const [plain, saved] = await Promise.all([user.run(call), user.run([...call, "--save", "a/b"])]);
  const image = Buffer.from(plain.json.data.content[1].data, "base64");
  const path = user.path("a/b/image.png");
  expect(saved.json.data.content).toEqual(
    plain.json.data.content.with(1, { type: "image", mimeType: "image/png", path, bytes: image.length }),
  );
  expect(readFileSync(path)).toEqual(image);
  expect(saved.stderr).toBe(`Saved ${path}\n`);

  const read = await user.run(["resources", "read", "all", "demo://resource/dynamic/blob/7", "--save", "."]);
  expect(user.read(read.json.data.contents[0].path)).toStartWith("Resource 7");
});

test("structured content that repeats a block gets the same file", async () => {
  const user = sandbox();
  user.configure({ files: filesystem(user.cwd) });
  const source = `path=${user.write("in.png", bytes)}`;
  const { stdout, stderr } = await user.run([
    "tools",
    "call",
    "files",
    "read_media_file",
    source,
    "--save=out",
    "--result=auto",
  ]);
  expect(JSON.parse(stdout).content[0].path).toBe(user.path("out/image.png"));
  expect(stderr).toBe(`Saved ${user.path("out/image.png")}\n`);
  expect(readFileSync(user.path("out/image.png"))).toEqual(bytes);
});

test("a server's names stay plain, and inside the folder", async () => {
  const cases = [
    [blob("../x", "image/png"), "x.png"],
    [blob("file:///etc/..", "application/pdf"), "blob.pdf"],
    [blob("..\\..\\up.JPEG", "image/jpeg"), "up.JPEG"],
    [blob("x://h/%2e%2e%2fout?v=1", "text/csv; charset=utf-8"), "out.csv"],
    [blob("x://h/.bashrc"), "bashrc.bin"],
    [blob("x://h/run.sh", "image/gif"), "run.sh.gif"],
    [blob("x://h/NUL", "text/plain"), "blob-NUL.txt"],
    [blob(`x://h/${"é".repeat(500)}`, "constructor"), `${"é".repeat(60)}.bin`],
    [{ type: "audio", mimeType: "audio/mpeg", data: base64 }, "audio.mp3"],
  ];
  const { user, save } = serving(cases.map(([block]) => block));
  const paths = (await save("out")).json.data.content.map((block) => (block.resource ?? block).path);
  expect(paths).toEqual(cases.map(([, name]) => user.path(`out/${name}`)));
  for (const path of paths) expect(readFileSync(path)).toEqual(bytes);
  expect(readdirSync(user.cwd)).toEqual(["out"]);
});

test("overwrites no file, and follows no link", async () => {
  const { user, save } = serving([blob("a", "image/png"), blob("a", "image/png")]);
  user.write("out/a.png", "mine");
  symlinkSync(user.path("elsewhere"), user.path("out/a-2.png"));
  const { content } = (await save("out")).json.data;
  expect(content.map(({ resource }) => basename(resource.path))).toEqual(["a-3.png", "a-4.png"]);
  expect([user.read("out/a.png"), existsSync(user.path("elsewhere"))]).toEqual(["mine", false]);
});

test("what is not base64 stays in the result", async () => {
  const content = ["data:image/png;base64,AAAA", "AA==AAAA"].map((data) => ({ type: "image", data }));
  const { user, save } = serving(content);
  const { json, stderr } = await save("out");
  expect(json.data.content).toEqual(content);
  expect(stderr).toContain("not base64");
  expect(readdirSync(user.path("out"))).toEqual([]);
});

test("a failed tool's image is saved too", async () => {
  const { json } = await serving([{ type: "image", mimeType: "image/png", data: base64 }], {
    isError: true,
  }).save("out");
  expect(json.error.code).toBe("TOOL_ERROR");
  expect(readFileSync(json.data.content[0].path)).toEqual(bytes);
});

test("a field named blob outside the content stays as it is", async () => {
  const _meta = { blob: "hello" };
  const result = { content: [{ type: "text", text: "", _meta }], _meta, vendor: _meta };
  const { user, save } = serving(result.content, result);
  expect((await save("out")).json.data).toEqual(result);
  expect(readdirSync(user.path("out"))).toEqual([]);
});

test("an empty name, as from an unset variable, is not the working folder", async () => {
  const { server, save } = serving([blob("x://a", "image/png")]);
  expect([(await save("")).json.error.code, server.log("call")]).toEqual(["USAGE_ERROR", []]);
});

test("a folder that cannot be made costs no call", async () => {
  const { user, server, save } = serving([]);
  const { code, json } = await save(user.write("file", ""));
  expect([code, json.error.message]).toEqual([2, `Cannot save to ${user.path("file")}: it is a file.`]);
  expect(server.log("start")).toEqual([]);
});

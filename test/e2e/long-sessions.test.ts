// The bundled library over HTTP: what a session holds on to, and which call gets a server's question.
import { describe, expect, test } from "bun:test";
import { pack, projectWith, startProgram } from "../support/package.ts";
import { isMissing, tool } from "../support/real-servers.ts";
import { finish } from "../support/sandbox.ts";
import { scriptedUser, text } from "../support/scripted-http.ts";
import { everythingOverSse } from "../support/servers.ts";

const node22 = tool("node22/bin/node");
const runtimes = {
  Bun: [process.execPath],
  ...(!isMissing("Node 22", node22) && { "Node 22": [node22] }),
};
const project = await projectWith(await pack());
let programs = 0;

const question = (message) => ({
  id: `question ${message}`,
  method: "elicitation/create",
  params: { message, requestedSchema: { type: "object", properties: {} } },
});

describe.each(Object.entries(runtimes))("under %s", (_, runtime) => {
  /** What a program prints that has `session`, and must end by itself. */
  async function printedBy(source, user) {
    const file = project.write(
      `program-${++programs}.mjs`,
      `import { connect } from "mcpcmd";
      const session = await connect("s");
      const codeOf = (call) => call.then(() => "ok", (error) => error.code);
      ${source}
      await session.close();`,
    );
    const child = startProgram([...runtime, file], user);
    const timer = setTimeout(() => child.kill(), 20_000);
    const { code, stdout, stderr } = await finish(child);
    clearTimeout(timer);
    expect({ code, stderr: stderr.replace(/.*has expired.*\n/, "") }).toEqual({ code: 0, stderr: "" });
    return stdout.trim();
  }

  test("no call combines signals, for each of which Node 22 would keep a reference", async () => {
    const source = `await session.callTool("t");
      let combined = 0;
      const { any } = AbortSignal;
      AbortSignal.any = (signals) => (combined++, any.call(AbortSignal, signals));
      await Promise.all(Array.from({ length: 30 }, () => session.callTool("t")));
      console.log(String(combined));`;
    expect(await printedBy(source, await scriptedUser({}, { sessions: false }))).toBe("0");
  });

  test("each call over SSE has its own signal, as Node warns of listeners that pile up on one", async () => {
    const user = await scriptedUser();
    user.configure({ s: { type: "sse", url: (await everythingOverSse()).url } });
    const source = `await session.listTools();
      const signals = new Set(), send = fetch;
      globalThis.fetch = (url, init) => (init.body?.includes("tools/call") && signals.add(init.signal), send(url, init));
      for (const message of "abc") await session.callTool("echo", { message });
      console.log(String(signals.size));`;
    expect(await printedBy(source, user)).toBe("3");
  });

  test("closing ends the requests that are open", async () => {
    const user = await scriptedUser({ "tools/call": ({ nth }) => (nth === 1 ? true : undefined) });
    const source = `const open = codeOf(session.callTool("t"));
      await new Promise((resolve) => setTimeout(resolve, 300));
      await session.callTool("t");
      await session.close();
      console.log(String((await open) !== "ok"));`;
    expect(await printedBy(source, user)).toBe("true");
  });

  test("closing also ends a session that is being opened in place of an expired one", async () => {
    const user = await scriptedUser({
      initialize: async ({ nth }) => void (nth > 1 && (await Bun.sleep(1500))),
      GET: ({ stream }) => Boolean(stream()),
      "tools/call": ({ end }) => end(404),
    });
    const source = `await session.listTools();
      console.log(await codeOf(session.callTool("t", {}, { timeoutMs: 700 })));`;
    expect(await printedBy(source, user)).toBe("TIMEOUT");
  });

  test("an answer to a question of a call that has ended starts no timer", async () => {
    const user = await scriptedUser({
      async "tools/call"({ stream }) {
        const send = stream();
        send(question("late"));
        await Bun.sleep(200);
        return send({ result: text("gave up") });
      },
    });
    const source = `const asked = Promise.withResolvers(), answer = Promise.withResolvers();
      const call = session.callTool("t", {}, { onInput: () => (asked.resolve(), answer.promise) });
      await asked.promise;
      console.log(await codeOf(call));
      answer.resolve({ action: "decline" });`;
    expect(await printedBy(source, user)).toBe("ok");
  });

  test("a question on a call's own stream goes to that call, and not to the latest", async () => {
    const streams = [];
    const user = await scriptedUser({
      "tools/call"({ params, stream }) {
        streams.push([params.arguments.name, stream()]);
        if (streams.length === 2) for (const [name, send] of streams) send(question(name));
        return true;
      },
      // The responses to the questions have no method.
      POST({ nth, end }) {
        if (nth === 2) for (const [, send] of streams) send({ result: text("done") });
        return end(202);
      },
    });
    const source = `const asked = [];
      await Promise.all(["a", "b"].map((name) => session.callTool("t", { name }, {
        onInput: async ({ message }) => (asked.push(name + message), { action: "decline" }),
      })));
      console.log(asked.sort().join());`;
    expect(await printedBy(source, user)).toBe("aa,bb");
  });
});

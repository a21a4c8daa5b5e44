import type { Call } from "../../../actions/action.ts";
import { McpcmdError, toMcpcmdError } from "../../../base/errors.ts";
import { type JsonObject, toText } from "../../../base/json.ts";
import { Outage } from "../../../client/outage.ts";
import type { Session } from "../../../client/session.ts";
import { type Context, defineCommand } from "../../command.ts";
import { withSession } from "../../connect.ts";
import { connectionFlags } from "../../global-flags.ts";
import { inlineEnvelope } from "../../output/envelope.ts";
import { resultView } from "../../output/views.ts";

export default defineCommand({
  usage: "<server> <uri> [-- command...]",
  description:
    "Report each change to a resource, until Ctrl+C.\nIt reconnects to a remote server after an outage.",
  options: {
    read: { type: "bool", description: "Read the resource after each change, and add its contents" },
    count: { type: "int", placeholder: "N", description: "End after this many changes" },
  },
  examples: ["mcpcmd resources watch notes notes://today --read --count 1"],
  globalFlags: ["pretty", "json", "compact", ...connectionFlags],
  output: "One envelope a line, with {uri} or, under --read, {uri, contents}.",
  async run(invocation, context) {
    const { count, read = false } = invocation.options;
    const limit = count === undefined ? Number.POSITIVE_INFINITY : Number(toText(count));
    if (limit < 1) throw new McpcmdError("USAGE_ERROR", "--count takes a number above 0.");
    return withSession(invocation, "read", context, async (session, call) => {
      const outage = new Outage(context.environment.notice);
      const isRemote = (): boolean => session.server.transport !== "stdio";
      // After an outage, the first session may be gone.
      const reconnect = (): Promise<Session> => context.app.connect(session.server, "read", call);
      const readUpdated = ({ uri }: JsonObject): Promise<JsonObject> =>
        outage.retry(async () => (await reconnect()).readResource(toText(uri), call), call.signal, isRemote);
      await watch(invocation.operands[1], limit, session, call, context, async (update) =>
        printUpdate(update, read ? await readUpdated(update) : undefined, context),
      );
      return undefined;
    });
  },
});

/** Hands each of the first `limit` updates to `print`, one after another. */
async function watch(
  uri: string,
  limit: number,
  session: Session,
  { signal }: Call,
  { environment }: Context,
  print: (update: JsonObject) => Promise<void>,
): Promise<void> {
  const stop = new AbortController();
  let left = limit;
  let printing = Promise.resolve();
  const onUpdate = ({ _meta, ...update }: JsonObject): void => {
    if (left === 0) return;
    const isLast = --left === 0;
    printing = printing.then(async () => {
      await print({ uri, ...update });
      if (isLast) stop.abort();
    });
    printing.catch(() => stop.abort());
  };
  const onReady = (): void => environment.notice(`Watching ${uri}. Press Ctrl+C to stop.`);
  const ending = await session
    .watchResource(uri, { signal: AbortSignal.any([signal, stop.signal]), onReady, onUpdate })
    .catch(toMcpcmdError);
  await printing;
  // Ctrl+C is how a watch is meant to end.
  if (left > 0) throw ending.code === "CANCELLED" ? ending.with({ quiet: true }) : ending;
}

async function printUpdate(
  update: JsonObject,
  read: JsonObject | undefined,
  context: Context,
): Promise<void> {
  const {
    stdout,
    report: { server },
  } = context;
  const uri = toText(update.uri);
  if (!context.isForPeople) {
    const data = { ...update, contents: read?.contents };
    return stdout.emit(inlineEnvelope({ operation: "resources.watch", server, data }));
  }
  if (context.flags.compact) {
    const { compactResult } = await import("../../output/compact.ts");
    return stdout.emit(read ? `${uri} changed:\n${await compactResult(read, context)}` : `${uri} changed`);
  }
  const heading = `${stdout.style("dim", new Date().toTimeString().slice(0, 8))} ${stdout.style("cyan", uri)} changed`;
  return stdout.show(read ? `${heading}\n${resultView(stdout, read)}` : heading);
}

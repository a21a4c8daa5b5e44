import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../base/environment.ts";
import { toMcpcmdError } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import { version } from "../base/version.ts";
import { abortReason } from "../base/waiting.ts";
import type { RequestOptions } from "../client/connection.ts";
import { chooseAddress, mountNamespace, trustedFolders } from "./address.ts";
import { DaemonClient } from "./daemon-client.ts";
import type { DaemonResults } from "./protocol.ts";

interface DelegateOptions extends Pick<RequestOptions, "signal" | "onProgress" | "onRequest"> {
  session?: string;
  onAccepted(server: JsonObject): void;
}

/** How long an aborted call waits to learn whether the daemon had sent it. */
const OUTCOME_MS = 500;

/**
 * Has a running daemon look a server up and call it, in one round trip. Gives `undefined` if none takes the call,
 * and nothing has been sent then.
 */
export async function delegateCall(
  call: unknown,
  environment: Environment,
  options: DelegateOptions,
): Promise<Exclude<DaemonResults["call"], "declined"> | undefined> {
  for (const path of runningDaemons(environment, options.session)) {
    const client = await DaemonClient.connect(path, environment);
    const reply = await (client && offerCall(client, call, options).finally(() => client.close()));
    if (reply && reply !== "declined") return reply;
  }
  return undefined;
}

async function offerCall(
  client: DaemonClient,
  call: unknown,
  { signal, onProgress, onRequest, onAccepted }: DelegateOptions,
): Promise<DaemonResults["call"]> {
  if (signal.aborted) throw abortReason(signal);
  const stalled = Promise.withResolvers<never>();
  let isAccepted = false;
  const onUpdate = (server: JsonObject): void => {
    isAccepted = true;
    onAccepted(server);
    signal.addEventListener("abort", () => setTimeout(stalled.reject, OUTCOME_MS, signal.reason).unref());
  };
  const request = { type: "call", version, mountNamespace, call } as const;
  try {
    return await Promise.race([
      client.call(request, { signal, onProgress, onRequest, onUpdate }),
      stalled.promise,
    ]);
  } catch (thrown) {
    if (thrown === client.failure && !isAccepted && !signal.aborted) return "declined";
    // The daemon's own error tells whether the call was sent. One that has died or hangs cannot.
    const isFromDaemon = thrown !== client.failure && thrown !== signal.reason;
    throw isFromDaemon ? thrown : toMcpcmdError(thrown).with({ outcome: "unknown" });
  }
}

/** Which daemon holds a server depends on its transport, which only the lookup tells. */
function* runningDaemons(environment: Environment, session?: string): Generator<string> {
  const transports = ["http", "stdio"] as const;
  const names = new Set(
    transports.map((transport) => chooseAddress(transport, environment, session).socketName),
  );
  for (const folder of trustedFolders(environment)) {
    yield* [...names].map((name) => join(folder, name)).filter((path) => existsSync(path));
  }
}

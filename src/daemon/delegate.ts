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
  onServer(server: JsonObject): void;
  /** Takes work that the command waits for once it has printed its answer. */
  defer(work: Promise<unknown>): void;
}

/** How long a daemon has to accept a call. One that is busy or stuck may not even hold the server. */
const ACCEPT_MS = 400;
/** Allows for the difference between a timer and the clock. */
const MARGIN_MS = 50;
/** How long an aborted call waits for the daemon's own error. It is over before the command gives up on the call. */
const OUTCOME_MS = 600;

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
    if (!client) continue;
    const reply = await offerCall(client, call, options).finally(() => options.defer(client.close()));
    if (reply !== "declined") return reply;
  }
  return undefined;
}

async function offerCall(
  client: DaemonClient,
  call: unknown,
  { signal, onProgress, onRequest, onServer }: DelegateOptions,
): Promise<DaemonResults["call"]> {
  if (signal.aborted) throw abortReason(signal);
  let isAccepted = false;
  let hasServer = false;
  const onReady = (): void => {
    isAccepted = true;
  };
  const onUpdate = (server: JsonObject): void => {
    hasServer = true;
    onServer(server);
  };
  const request = { type: "call", version, mountNamespace, acceptBy: Date.now() + ACCEPT_MS, call } as const;
  const reply = client.call(request, { signal, onProgress, onRequest, onReady, onUpdate });

  const gaveUp = Promise.withResolvers<never>();
  const withdraw = async (): Promise<void> => {
    await readWaitingMessages();
    if (isAccepted) return;
    client.disconnect();
    gaveUp.reject(client.failure);
  };
  const timer = setTimeout(withdraw, ACCEPT_MS + MARGIN_MS);
  signal.addEventListener("abort", () => setTimeout(gaveUp.reject, OUTCOME_MS, signal.reason).unref());
  try {
    return await Promise.race([reply, gaveUp.promise]);
  } catch (thrown) {
    // It was too late, or it is an older daemon that knows no such request.
    if (!isAccepted && thrown !== signal.reason) return "declined";
    // It died before it could send the call. After an abort, the name of the server would have gone unheard.
    if (thrown === client.failure && !hasServer && !signal.aborted) return "declined";
    // The daemon's own error tells whether the call was sent. One that has died or hangs cannot.
    const isFromDaemon = thrown !== client.failure && thrown !== signal.reason;
    throw isFromDaemon ? thrown : toMcpcmdError(thrown).with({ outcome: "unknown" });
  } finally {
    clearTimeout(timer);
  }
}

/** Timers come before sockets, as after Ctrl+Z. Two turns of the event loop have a reading of sockets between them. */
async function readWaitingMessages(): Promise<void> {
  await new Promise(setImmediate);
  await new Promise(setImmediate);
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

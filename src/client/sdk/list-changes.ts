import { ProtocolError } from "@modelcontextprotocol/client";
import { asObject } from "../../base/json.ts";
import { waitAtMost } from "../../base/waiting.ts";
import { isModern, type ServerInfo } from "../connection.ts";
import type { ConnectedClient } from "./handshake.ts";

/** How long calls wait for a subscription to be accepted. */
const ACKNOWLEDGE_MS = 1000;
const RESUBSCRIBE_MS = 5000;

export const CHANGING_LISTS: readonly string[] = ["tools", "prompts", "resources"];

export function announcesChanges({ capabilities }: ServerInfo, list: string): boolean {
  return asObject(capabilities[list]).listChanged === true;
}

/**
 * Keeps a subscription to the changes of a modern server's lists, as it announces none without one.
 * `onMissed` is called whenever one starts, as a list may have changed before.
 */
export function subscribeToLists(
  { client, transport, info }: ConnectedClient,
  signal: AbortSignal,
  onMissed: () => void,
): Promise<void> {
  const announced = CHANGING_LISTS.filter((list) => announcesChanges(info, list));
  if (announced.length === 0) return Promise.resolve();
  if (!isModern(info)) return transport.listen();
  const filter = Object.fromEntries(announced.map((list) => [`${list}ListChanged`, true]));

  const subscribeLater = (): void => void setTimeout(subscribe, RESUBSCRIBE_MS).unref();
  const subscribe = async (): Promise<void> => {
    if (signal.aborted) return;
    try {
      (await client.listen(filter)).closed.then(subscribeLater);
      onMissed();
    } catch (error) {
      // After a refusal, a list still expires.
      if (!(error instanceof ProtocolError)) subscribeLater();
    }
  };
  return waitAtMost(ACKNOWLEDGE_MS, subscribe());
}

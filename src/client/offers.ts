/** What a session gives its server when asked: roots, and a language model. Neither is offered by default. */
import { statSync } from "node:fs";
import { basename, resolve } from "node:path";
import type { Environment } from "../base/environment.ts";
import { McpcmdError, tryOrUndefined } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import { sleep, waitAtMost } from "../base/waiting.ts";
import { fileUrlOf } from "../platform/files.ts";
import type { Endpoint } from "../registry/endpoint.ts";
import { type ClientResponse, type Connection, defaultCapabilities, isModern } from "./connection.ts";
import { adviceFor, declineRequest, type ExchangeOptions } from "./exchange.ts";

const PING_MS = 1000;
const APPLY_ROOTS_MS = 100;

export interface Offers {
  /** Folders that servers may work in, beside the `roots` of their definitions. */
  roots?: readonly string[];
  /** Responds to `sampling/createMessage`. */
  onSampling?: (params: JsonObject, signal: AbortSignal) => Promise<ClientResponse>;
}

/** The client capabilities that stand for what is offered. */
export function offeredCapabilities(endpoint: Endpoint, { roots = [], onSampling }: Offers): JsonObject {
  const hasRoots = Boolean(endpoint.roots?.length || roots.length);
  return { ...(onSampling && { sampling: {} }), ...(hasRoots && { roots: {} }) };
}

/** The offers become part of the endpoint, so that a kept connection with other offers is never shared. */
export function addOffers(endpoint: Endpoint, offers: Offers, cwd: string): void {
  const offered = offeredCapabilities(endpoint, offers);
  if (Object.keys(offered).length === 0) return;
  endpoint.capabilities = { ...(endpoint.capabilities ?? defaultCapabilities), ...offered };
  if (!offered.roots) return;
  const folders = [...(endpoint.roots ?? []), ...(offers.roots ?? [])];
  endpoint.fixedResults = { "roots/list": { roots: folders.map((folder) => toRoot(folder, cwd)) } };
}

/**
 * An older server asks for its roots after the handshake, and does not say when it has applied them. The
 * filesystem server would run a call that comes at once in its former folders.
 */
export async function letRootsApply(connection: Connection, signal: AbortSignal): Promise<void> {
  if (isModern(connection.info)) return;
  const ping = (): Promise<void> => waitAtMost(PING_MS, connection.request("ping", {}, { signal }));
  await ping();
  await sleep(APPLY_ROOTS_MS);
  // On a busy machine, the server may not have run meanwhile.
  await ping();
}

/** Responds to the requests of a call that has no handler of its own. */
export function offerResponder(
  { name, fixedResults = {} }: Endpoint,
  { onSampling }: Offers,
  { notice }: Environment,
): NonNullable<ExchangeOptions["onRequest"]> {
  const declined = new Set<string>();
  return async (method, params, signal) => {
    if (onSampling && method === "sampling/createMessage") return onSampling(params, signal);
    // A task's requests come within a result, so the connection has not answered them.
    const result = Object.hasOwn(fixedResults, method) && fixedResults[method];
    if (result) return { result };
    // A server may keep the reason for its failure to itself.
    const advice = adviceFor(method);
    if (advice && !declined.has(method)) notice(`Server ${name} asked for ${method}. ${advice}`);
    if (advice) declined.add(method);
    return declineRequest(method);
  };
}

function toRoot(folder: string, cwd: string): JsonObject {
  const path = resolve(cwd, folder);
  // An empty name is more likely an unset variable than a wish to offer the current folder.
  if (!folder || !tryOrUndefined(() => statSync(path))?.isDirectory())
    throw new McpcmdError("USAGE_ERROR", `The root "${folder}" is not a folder.`);
  return { uri: fileUrlOf(path), name: basename(path) };
}

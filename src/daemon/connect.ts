import { join } from "node:path";
import type { Environment } from "../base/environment.ts";
import { McpcmdError, messageOf } from "../base/errors.ts";
import { MODE_VARIABLES } from "../base/modes.ts";
import { filterEntries } from "../base/records.ts";
import { version } from "../base/version.ts";
import { abortReason, untilAborted } from "../base/waiting.ts";
import type { Connection } from "../client/connection.ts";
import { connectDirectly } from "../client/direct.ts";
import type { Endpoint } from "../registry/endpoint.ts";
import type { Server } from "../registry/server.ts";
import { chooseAddress, type DaemonAddress, trustedFolders } from "./address.ts";
import { DaemonClient } from "./daemon-client.ts";
import type { Lease } from "./protocol.ts";

const ATTEMPTS = 4;

/** Gives a client of the daemon at an address, or nothing where no daemon can run. */
export type FindDaemon = (address: DaemonAddress, lease: Lease) => Promise<DaemonClient | undefined>;

interface KeepRequest {
  server: Server;
  endpoint: Endpoint;
  idleMs: number;
  session?: string;
  findDaemon?: FindDaemon;
}

/** Connects through a daemon, which is started if need be. Where none can run, it connects directly. */
export async function connectThroughDaemon(
  { server, endpoint, idleMs, session, findDaemon }: KeepRequest,
  environment: Environment,
  signal: AbortSignal,
): Promise<Connection> {
  const lease: Lease = {
    serverId: server.id,
    endpoint: withoutModes(endpoint),
    idleMs,
    origin: describeOrigin(server, endpoint),
  };
  if (session !== undefined) {
    const { sessionKey } = await import("../client/connection-key.ts");
    lease.session = {
      name: session,
      key: sessionKey(server, endpoint, environment),
      folder: environment.cwd,
    };
  }
  const handles = { debug: Boolean(environment.debug), tap: Boolean(environment.tap) };
  const request = { type: "open", version, lease, secrets: endpoint.redactor.sources, handles } as const;
  const address = chooseAddress(endpoint.transport, environment, session);

  // No call has been handed over yet, so a daemon that is shutting down is simply replaced.
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const client = await (findDaemon?.(address, lease) ?? findOrStartDaemon(address, environment, signal));
    if (!client) return connectDirectly(endpoint, environment, signal);
    client.endpoint = endpoint;
    const opened = await client.call(request, { signal }).catch(async (error: unknown) => {
      if (error === client.failure) return "retired" as const;
      await client.close();
      throw error;
    });
    if (opened !== "retired") {
      if (endpoint.transport === "stdio") endpoint.cwd = opened.cwd ?? endpoint.cwd;
      return Object.assign(client, { info: opened.info });
    }
    await client.close();
  }
  const message = `The keep-alive process keeps ending before it reaches ${endpoint.name}. Try --keep-alive=false.`;
  throw new McpcmdError("MCP_CONNECTION_FAILED", message);
}

async function findOrStartDaemon(
  address: DaemonAddress,
  environment: Environment,
  signal: AbortSignal,
): Promise<DaemonClient | undefined> {
  for (const folder of trustedFolders(environment)) {
    const client = await DaemonClient.connect(join(folder, address.socketName), environment);
    if (client) return client;
  }
  const { startDaemon } = await import("./launch.ts");
  try {
    return await untilAborted(startDaemon(address, environment), signal);
  } catch (error) {
    if (signal.aborted) throw abortReason(signal);
    environment.notice(`Keep-alive is not available, so the server's state is not kept. ${messageOf(error)}`);
    return undefined;
  }
}

/** A kept server goes on to serve other commands, so it inherits none of this one's modes. */
function withoutModes(endpoint: Endpoint): Endpoint {
  if (endpoint.transport !== "stdio") return endpoint;
  return { ...endpoint, env: filterEntries(endpoint.env, (name) => !MODE_VARIABLES.includes(name)) };
}

function describeOrigin({ id, sources: [source], config }: Server, endpoint: Endpoint): Lease["origin"] {
  if (!source || endpoint.transport !== "stdio") return undefined;
  // One file can define a name once for each project, so the folder is part of the place.
  return { place: JSON.stringify([id, source.path, endpoint.cwd]), text: JSON.stringify(config) };
}

import { withFileDescriptors } from "./file-descriptors.ts";
import { processEndsWhenIdle } from "./idle-handles.ts";
import { isThisMachine } from "./loopback.ts";

/** Overrides defaults that Bun takes from the environment. Deno ignores these options. */
const FIXED_OPTIONS = {
  // NODE_TLS_REJECT_UNAUTHORIZED=0 would hand credentials to anyone on the way.
  tls: { rejectUnauthorized: true },
  // BUN_CONFIG_VERBOSE_FETCH would print them.
  verbose: false,
  // Bun would end a call that is silent for five minutes, whatever the user allows.
  timeout: false,
};

/** PEM text: a client's certificate and key, and the authorities to trust. */
export interface TlsCredentials {
  cert?: string;
  key?: string;
  ca?: string[];
}

declare const Deno: { createHttpClient(options: object): unknown } | undefined;

/**
 * Bun's `fetch` holds back all requests, to any server, while 256 are open. Only a variable that is set before the
 * process starts changes that. So requests beyond this number use node:http, which takes longer to load.
 */
const MOST_FETCHES = 200;
let openRequests = 0;

const denoClients = new Map<string | TlsCredentials, unknown>();

/** Every HTTP request of mcpcmd goes through here. A request to this machine never uses a proxy. */
export function sendRequest(
  address: string | URL,
  given: RequestInit,
  tls?: TlsCredentials,
): Promise<Response> {
  const url = typeof address === "string" ? new URL(address) : address;
  const init = {
    ...given,
    ...FIXED_OPTIONS,
    ...(tls && withTls(tls)),
    ...(isThisMachine(url) && withoutProxy(url)),
  };
  return withFileDescriptors(init.signal, async () => {
    // Node's `fetch` takes no certificates, and a stream from any `fetch` keeps the process running.
    const canFetch =
      openRequests < MOST_FETCHES &&
      (!tls || typeof Bun !== "undefined") &&
      !(processEndsWhenIdle() && opensSessionStream(init));
    if (!canFetch && typeof Deno === "undefined")
      return (await import("./node-http.ts")).fetchWithNodeHttp(url, init);
    const response = countAsOpen(fetch(url, init));
    // It takes milliseconds to load, which a script can spend while it waits for its first answer.
    if (processEndsWhenIdle()) void import("./node-http.ts");
    return response;
  });
}

/** A request counts as open until its headers arrive. Whoever reads a long body has that counted too. */
export async function countAsOpen<T>(work: Promise<T>): Promise<T> {
  openRequests++;
  try {
    return await work;
  } finally {
    openRequests--;
  }
}

function opensSessionStream({ method = "GET", headers }: RequestInit): boolean {
  return method === "GET" && /text\/event-stream/.test(new Headers(headers).get("accept") ?? "");
}

export function addMissingHeaders(headers: Headers, more: Headers): Headers {
  for (const [name, value] of more) if (!headers.has(name)) headers.set(name, value);
  return headers;
}

function withTls(tls: TlsCredentials): object {
  if (typeof Deno === "undefined") return { tls: { ...tls, ...FIXED_OPTIONS.tls } };
  return denoClient(tls, { cert: tls.cert, key: tls.key, caCerts: tls.ca });
}

function withoutProxy(url: URL): object {
  if (typeof Deno === "undefined") return { proxy: false };
  const { protocol, host, hostname, port } = url;
  // Deno cannot turn its proxy off. A direct TCP transport bypasses it, but does not support TLS.
  if (protocol === "https:") return {};
  const proxy = { transport: "tcp", hostname: hostname.replace(/[[\]]/g, ""), port: Number(port || 80) };
  return denoClient(host, { proxy });
}

function denoClient(key: string | TlsCredentials, options: object): object {
  return { client: denoClients.getOrInsertComputed(key, () => Deno?.createHttpClient(options)) };
}

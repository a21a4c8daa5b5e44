import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf, systemCodeOf } from "../base/errors.ts";
import { waitAtMost } from "../base/waiting.ts";
import { isLoopback } from "../platform/loopback.ts";
import type { Account } from "./account.ts";
import { authFailed, invalidSetting } from "./failures.ts";
import type { OAuthSettings } from "./identity.ts";

const CLOSE_TIMEOUT_MS = 1000;

/** The loopback server that the browser is redirected to after a sign-in (RFC 8252). */
export interface Callback {
  redirectUri: string;
  /** The first authorization response to arrive, since the start or the last `restart`. */
  response(): Promise<URLSearchParams>;
  /** Sends the waiting browser to another sign-in page. False if none is waiting. */
  restart(url: URL): boolean;
  /** Tells the waiting browser how the sign-in ended, and stops listening. */
  close(heading: string, text: string): Promise<void>;
}

/** The query of an address, if it is an authorization response. */
export function parseAuthorizationResponse(address: string): URLSearchParams | undefined {
  const query = URL.parse(address.trim(), "http://localhost")?.searchParams;
  return query?.has("code") || query?.has("error") ? query : undefined;
}

export async function listenForCallback(account: Account<OAuthSettings>): Promise<Callback> {
  const { endpoint, settings } = account;
  const address = callbackAddress(account);
  let received = Promise.withResolvers<URLSearchParams>();
  const browsers: ServerResponse[] = [];
  const server = createServer(({ method, url = "" }, response) => {
    const query =
      method === "GET" && url.startsWith(`${address.pathname}?`) && parseAuthorizationResponse(url);
    if (!query) return void response.writeHead(404).end();
    browsers.push(response);
    received.resolve(query);
  });

  const { callbackPort = Number(address.port) } = settings;
  const host = address.hostname === "localhost" ? "127.0.0.1" : address.hostname.replace(/[[\]]/g, "");
  try {
    await once(server.listen(callbackPort, host), "listening");
  } catch (error) {
    const why = systemCodeOf(error) === "EADDRINUSE" ? "another program is using it" : messageOf(error);
    const message = `cannot listen on port ${callbackPort}: ${why}. Free it, or change auth.callbackPort.`;
    throw authFailed(endpoint, message).causedBy(error);
  }
  address.port = String((server.address() as AddressInfo).port);
  // An authorization server compares the redirect URI exactly, and parsing may have added a slash.
  const isAsWritten = URL.parse(settings.redirectUri ?? "")?.href === address.href;

  return {
    redirectUri: isAsWritten ? String(settings.redirectUri) : address.href,
    response: () => received.promise,
    restart({ href }) {
      received = Promise.withResolvers();
      const waiting = browsers.splice(0);
      for (const browser of waiting) browser.writeHead(302, { location: href }).end();
      return waiting.length > 0;
    },
    async close(heading, text) {
      await waitAtMost(CLOSE_TIMEOUT_MS, Promise.all(browsers.map((each) => showPage(each, heading, text))));
      server.close();
      server.closeAllConnections();
    },
  };
}

/** If the address has no port, any free one is used. */
function callbackAddress({ endpoint, settings }: Account<OAuthSettings>): URL {
  const { redirectUri, clientId, callbackPort } = settings;
  // A client that is registered with a fixed port usually has `localhost` in its redirect URI.
  const host = clientId && callbackPort ? "localhost" : "127.0.0.1";
  const address = URL.parse(redirectUri ?? `http://${host}/callback`);
  if (address?.protocol === "http:" && isLoopback(address)) return address;
  const why = "must be a plain HTTP address on this machine, such as http://localhost:8123/callback.";
  throw invalidSetting(endpoint.name, "its redirectUri", why);
}

function showPage(response: ServerResponse, heading: string, text: string): Promise<void> {
  const page = `<!doctype html>
<html lang="en">
<meta name="color-scheme" content="light dark">
<title>${escapeHtml(heading)}</title>
<body style="font: 1.1rem/1.5 system-ui; max-width: 36rem; margin: 20vh auto; padding: 0 1rem">
<h1>${escapeHtml(heading)}</h1>
<p>${escapeHtml(text)}</p>
`;
  response.writeHead(200, {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'",
    "cache-control": "no-store",
    connection: "close",
  });
  return new Promise((resolve) => response.end(page, resolve));
}

function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

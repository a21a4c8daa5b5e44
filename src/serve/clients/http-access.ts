import { hostname, networkInterfaces } from "node:os";
import {
  localhostAllowedHostnames,
  validateHostHeader,
  validateOriginHeader,
} from "@modelcontextprotocol/server";
import { GATEWAY_REALM } from "../../auth/challenge.ts";
import { rpcCodes } from "../../client/connection.ts";
import type { HttpOptions } from "./http-options.ts";
import { errorResponse } from "./messages.ts";

const BEARER = /^bearer +(.*)$/i;

export function refuse(status: number, message: string, headers?: Record<string, string>): Response {
  return Response.json(errorResponse(rpcCodes.invalidRequest, message), { status, headers });
}

/** Makes the check that every request passes before its body is read. It gives the refusal, if any. */
export function createAccessCheck(options: HttpOptions): (headers: Headers) => Response | undefined {
  const names = [...localhostAllowedHostnames(), ...namesOf(options.host), ...options.allowedHosts];
  // Clients repeat one name, which need not be parsed again.
  let acceptedHost: string | null | undefined;
  // A web page can reach this port, directly or by pointing its own name at it. These two headers give it away.
  return (headers) => {
    const host = headers.get("host");
    if (host !== acceptedHost) {
      const verdict = validateHostHeader(host, names);
      if (!verdict.ok) return refuse(403, `${verdict.message}. To accept it, serve with --allow-host.`);
      acceptedHost = host;
    }
    const origin = validateOriginHeader(headers.get("origin"), names);
    if (!origin.ok) return refuse(403, `${origin.message}. To accept it, serve with --allow-host.`);
    if (options.token === undefined || isSameToken(headers.get("authorization") ?? "", options.token)) return;
    const message = 'Send the token of this gateway, as "Authorization: Bearer TOKEN".';
    return refuse(401, message, {
      "www-authenticate": `Bearer realm="${GATEWAY_REALM}", error="invalid_token"`,
    });
  };
}

function namesOf(host: string): string[] {
  if (host !== "0.0.0.0" && host !== "[::]") return [host];
  const addresses = Object.values(networkInterfaces()).flatMap((each = []) => each);
  return [
    hostname().toLowerCase(),
    ...addresses.map((each) => (each.family === "IPv6" ? `[${each.address}]` : each.address)),
  ];
}

function isSameToken(authorization: string, token: string): boolean {
  const given = Buffer.from(BEARER.exec(authorization)?.[1] ?? "");
  return given.length === token.length && crypto.timingSafeEqual(given, Buffer.from(token));
}

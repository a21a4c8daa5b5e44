import type { webcrypto } from "node:crypto";
import { DpopSession, generateDpopKeyPair, isDpopNonceChallenge } from "@modelcontextprotocol/client";
import type { Send } from "./send.ts";

const P256 = { name: "ECDSA", namedCurve: "P-256" };

/** The key that tokens are bound to (RFC 9449), in a form that the keychain can hold. */
export interface DpopKey {
  jwk: webcrypto.JsonWebKey;
  thumbprint: string;
}

// A session remembers each origin's latest nonce.
const sessions = new WeakMap<DpopKey, Promise<DpopSession>>();

export async function createDpopKey(): Promise<DpopKey> {
  const { privateKey, thumbprint } = await generateDpopKeyPair({ alg: "ES256", extractable: true });
  return { jwk: await crypto.subtle.exportKey("jwk", privateKey), thumbprint };
}

export function dpopSessionOf(key: DpopKey): Promise<DpopSession> {
  return sessions.getOrInsertComputed(key, createSession);
}

async function createSession(key: DpopKey): Promise<DpopSession> {
  const { kty, crv, x, y } = key.jwk;
  const publicJwk = { kty, crv, x, y };
  const privateKey = await crypto.subtle.importKey("jwk", key.jwk, P256, false, ["sign"]);
  const publicKey = await crypto.subtle.importKey("jwk", publicJwk, P256, true, ["verify"]);
  const keyPair = { privateKey, publicKey, publicJwk, thumbprint: key.thumbprint, alg: "ES256" } as const;
  return DpopSession.create({ keyPair });
}

/** Sends each request with the token and a new proof, and once more if the server wants its nonce in that. */
export function withDpopToken(send: Send, key: DpopKey, accessToken: string): Send {
  return async (url, init) => {
    const session = await dpopSessionOf(key);
    const attempt = async (): Promise<Response> => {
      init.headers.set("authorization", `DPoP ${accessToken}`);
      init.headers.set(
        "dpop",
        await session.buildProof({ htm: init.method ?? "GET", htu: url, accessToken }),
      );
      const response = await send(url, init);
      session.observeNonce(response, url);
      return response;
    };
    const response = await attempt();
    if (!isDpopNonceChallenge(response)) return response;
    await response.body?.cancel();
    return attempt();
  };
}

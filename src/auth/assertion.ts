import { createHash, createPrivateKey, type KeyObject } from "node:crypto";
import { SignJWT } from "jose/jwt/sign";
import { McpcmdError, messageOf, tryOrUndefined } from "../base/errors.ts";
import { asArray, asObject, type JsonObject, parseJsonIfValid } from "../base/json.ts";
import { checkCertificate, readSetting, repairPem, whyUnreadable } from "./certificates.ts";
import { textIn } from "./http.ts";
import type { MachineSettings } from "./identity.ts";

type KeySettings = Extract<MachineSettings, { type: "private_key_jwt" }>;

/** The default signing algorithm, by a key's curve, or by its type if it has none. */
const algorithms: Record<string, string> = {
  rsa: "RS256",
  prime256v1: "ES256",
  secp384r1: "ES384",
  secp521r1: "ES512",
  ed25519: "EdDSA",
};

/** A short-lived JWT that proves who the client is (RFC 7523). */
export async function signAssertion(
  server: string,
  settings: KeySettings,
  audience: string,
): Promise<string> {
  const unusable = (why: string): McpcmdError =>
    new McpcmdError("AUTH_FAILED", `Server ${server}: auth.privateKey ${why}`);
  const jwk = parseJwk(settings.privateKey);
  const key = readKey(jwk ?? settings.privateKey);
  const expected = "the text of a PEM or JWK private key, not a path or a public key";
  if (!key) throw unusable(whyUnreadable(settings.privateKey, expected));

  const kind = key.asymmetricKeyDetails?.namedCurve ?? String(key.asymmetricKeyType);
  const alg = settings.algorithm ?? textIn(jwk, "alg") ?? algorithms[kind];
  if (!alg) throw unusable(`is a key of the kind ${kind}. Use an RSA, P-256, P-384, P-521 or Ed25519 key.`);
  const certified = settings.certificate && thumbprints(server, settings.certificate, key);
  try {
    // Entra ID, which wants the thumbprints, also wants `nbf`.
    return await new SignJWT(certified ? { nbf: Math.floor(Date.now() / 1000) } : {})
      .setProtectedHeader({ alg, typ: "JWT", kid: settings.keyId ?? textIn(jwk, "kid"), ...certified })
      .setIssuer(settings.clientId)
      .setSubject(settings.clientId)
      .setAudience(audience)
      .setJti(crypto.randomUUID())
      .setIssuedAt()
      .setExpirationTime("2 minutes")
      .sign(key);
  } catch (error) {
    const why = `(${kind}) cannot sign with ${alg}: ${messageOf(error)}. Check auth.algorithm.`;
    throw unusable(why).causedBy(error);
  }
}

/** Takes a JWK, or a JWK set with one key. */
function parseJwk(text: string): JsonObject | undefined {
  const value = asObject(parseJsonIfValid(text.trim(), "auth.privateKey"));
  const [jwk = value, another] = asArray(value.keys).map(asObject);
  return "kty" in jwk && !another ? jwk : undefined;
}

function readKey(source: JsonObject | string): KeyObject | undefined {
  // The error is dropped, since it may quote the key.
  return tryOrUndefined(() =>
    createPrivateKey(typeof source === "string" ? repairPem(source) : { key: source, format: "jwk" }),
  );
}

/** The header fields by which a server finds the key: the thumbprints of its certificate. */
function thumbprints(server: string, certificate: string, key: KeyObject): JsonObject {
  const setting = "auth.certificate";
  const pem = certificate.includes("-----BEGIN") ? certificate : readSetting(server, setting, certificate);
  const { raw } = checkCertificate(server, setting, pem, key);
  const digest = (algorithm: string): string => createHash(algorithm).update(raw).digest("base64url");
  return { x5t: digest("sha1"), "x5t#S256": digest("sha256") };
}

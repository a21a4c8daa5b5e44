import { createPrivateKey, type KeyObject, X509Certificate } from "node:crypto";
import { getCACertificates } from "node:tls";
import { McpcmdError, messageOf, tryOrUndefined } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import { fileStamp, readText } from "../platform/files.ts";
import type { TlsCredentials } from "../platform/http.ts";
import type { HttpEndpoint } from "../registry/endpoint.ts";
import { invalidSetting } from "./failures.ts";

const loaded = new WeakMap<HttpEndpoint, { stamp: string; credentials: TlsCredentials }>();

/** Reads and checks the files of `tls`. A held connection reads them again once they are renewed. */
export function readTls(endpoint: HttpEndpoint): TlsCredentials {
  const stamp = Object.values(endpoint.tls ?? {})
    .map(fileStamp)
    .join();
  const known = loaded.get(endpoint);
  if (known?.stamp === stamp) return known.credentials;

  const { name, tls: { cert, key = cert, ca } = {} } = endpoint;
  const credentials: TlsCredentials = {};
  if (cert && key) {
    const certificates = readSetting(name, "tls.cert", cert);
    const keyText = readSetting(name, "tls.key", key);
    // The parser's error is dropped, since it may quote the key.
    const privateKey = tryOrUndefined(() => createPrivateKey(repairPem(keyText)));
    if (!privateKey)
      throw invalidSetting(name, "tls.key", whyUnreadable(keyText, "the path of a PEM private key"));
    checkCertificate(name, "tls.cert", certificates, privateKey);
    credentials.cert = certificates;
    credentials.key = repairPem(keyText);
  }
  if (ca) {
    const authorities = readSetting(name, "tls.ca", ca);
    parseCertificate(name, "tls.ca", authorities);
    // The usual ones stay trusted: a private server's authorization server is often a public one.
    credentials.ca = [authorities, ...getCACertificates()];
  }
  loaded.set(endpoint, { stamp, credentials });
  return credentials;
}

/** The text of the file that a setting names. */
export function readSetting(server: string, setting: string, path: string): string {
  // The error would quote the path.
  if (path.includes("-----BEGIN"))
    throw invalidSetting(server, setting, "takes a file's path, not its text.");
  try {
    return readText(path, limits.manifestBytes);
  } catch (error) {
    throw new McpcmdError("CONFIG_INVALID", `Server ${server}: ${messageOf(error)} Check ${setting}.`);
  }
}

/** A server would refuse such a certificate too, but without saying why. */
export function checkCertificate(
  server: string,
  setting: string,
  pem: string,
  key: KeyObject,
): X509Certificate {
  const certificate = parseCertificate(server, setting, pem);
  const { validFrom, validTo } = certificate;
  if (Date.parse(validTo) < Date.now())
    throw invalidSetting(server, setting, `expired on ${validTo}. Renew it.`);
  if (Date.parse(validFrom) > Date.now())
    throw invalidSetting(server, setting, `is not valid before ${validFrom}. Check this machine's clock.`);
  if (certificate.checkPrivateKey(key)) return certificate;
  throw invalidSetting(server, setting, "does not fit the private key. Give the key that it was issued for.");
}

function parseCertificate(server: string, setting: string, pem: string): X509Certificate {
  const certificate = tryOrUndefined(() => new X509Certificate(repairPem(pem, "CERTIFICATE")));
  if (certificate) return certificate;
  const advice = "Convert a .p12 or .pfx file with: openssl pkcs12 -nodes -in FILE";
  throw invalidSetting(server, setting, `is not a certificate in PEM format. ${advice}`);
}

/** On its way through variables and YAML, a PEM's line breaks become `\n` or spaces, or gain indentation. */
export function repairPem(text: string, labels = "(?:RSA |EC )?PRIVATE KEY"): string {
  const [, label, body = ""] = new RegExp(`-----BEGIN (${labels})-----([^-]*)-----END`).exec(text) ?? [];
  const lines = body.replace(/\\[rn]|\s/g, "").match(/.{1,64}/g) ?? [];
  return [`-----BEGIN ${label}-----`, ...lines, `-----END ${label}-----`, ""].join("\n");
}

/** Why a private key could not be read. `expected` is what the setting takes. */
export function whyUnreadable(text: string, expected: string): string {
  if (text.includes("ENCRYPTED")) return "has a passphrase. Remove it with: openssl pkey -in key.pem";
  if (text.includes("OPENSSH")) return "is in OpenSSH's own format. Give it as PKCS#8 PEM.";
  return `is not a private key. It takes ${expected}.`;
}

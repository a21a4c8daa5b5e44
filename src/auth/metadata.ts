import { buildDiscoveryUrls } from "@modelcontextprotocol/client";
import * as v from "valibot";
import type { McpcmdError } from "../base/errors.ts";
import type { Account } from "./account.ts";
import { authFailed } from "./failures.ts";
import { isTemporary, requestJson, requestRefused, secureUrl } from "./http.ts";
import { bareUrl } from "./identity.ts";

// The SDK's schemas drop an OpenID provider's revocation endpoint, and refuse a server without a login page.
const texts = v.nullish(v.array(v.string()), []);
const flag = v.nullish(v.boolean(), false);
const resourceSchema = v.object({
  resource: v.string(),
  authorization_servers: texts,
  scopes_supported: texts,
  dpop_bound_access_tokens_required: flag,
});
const optionalEndpoints = {
  token_endpoint: v.nullish(v.string()),
  registration_endpoint: v.nullish(v.string()),
  revocation_endpoint: v.nullish(v.string()),
};
const serverSchema = v.object({
  ...optionalEndpoints,
  issuer: v.string(),
  token_endpoint: v.string(),
  authorization_endpoint: v.nullish(v.string()),
  mtls_endpoint_aliases: v.nullish(v.object(optionalEndpoints)),
  scopes_supported: texts,
  code_challenge_methods_supported: texts,
  token_endpoint_auth_methods_supported: texts,
  client_id_metadata_document_supported: flag,
  authorization_response_iss_parameter_supported: flag,
});

export type ResourceMetadata = v.InferOutput<typeof resourceSchema>;
export type ServerMetadata = v.InferOutput<typeof serverSchema> & { address?: string };

/** The endpoints that protocol 2025-03-26 prescribes for a server that publishes no metadata. */
export function defaultServerMetadata(origin: string): ServerMetadata {
  return v.parse(serverSchema, {
    issuer: origin,
    authorization_endpoint: `${origin}/authorize`,
    token_endpoint: `${origin}/token`,
    registration_endpoint: `${origin}/register`,
    code_challenge_methods_supported: ["S256"],
  });
}

/** Fetches the documents of one discovery. */
export class MetadataReader {
  /** The first server error. Gateways give one for unknown paths, so it matters only if nothing else is found. */
  outage?: McpcmdError;
  readonly #account: Account;

  constructor(account: Account) {
    this.#account = account;
  }

  /** An MCP server's metadata (RFC 9728). `named` is the address that its challenge gave. */
  ofResource(named?: string): Promise<ResourceMetadata | undefined> {
    const { origin, pathname, search } = new URL(this.#account.endpoint.url);
    const root = `${origin}/.well-known/oauth-protected-resource`;
    // The standard wants a whole URL, but some servers give only a path.
    const given = named?.startsWith("/") ? origin + named : named;
    const addresses = new Set([given ?? [], root + pathname.replace(/\/$/, "") + search, root].flat());
    const urls = [...addresses].map((each) => secureUrl(this.#account, each, "the address of its metadata"));
    return this.#fetchFirst(urls, "resource", resourceSchema);
  }

  /** An authorization server's metadata (RFC 8414, OpenID Connect Discovery). */
  ofIssuer(issuer: string): Promise<ServerMetadata | undefined> {
    const places = buildDiscoveryUrls(secureUrl(this.#account, issuer, "its authorization server"));
    return this.ofServerAt(places.map(({ url }) => url));
  }

  async ofServerAt(urls: readonly URL[]): Promise<ServerMetadata | undefined> {
    const metadata = await this.#fetchFirst(urls, "issuer", serverSchema);
    const aliases = this.#account.endpoint.tls?.cert && metadata?.mtls_endpoint_aliases;
    if (!metadata || !aliases) return metadata;
    // A client with a certificate has endpoints of its own (RFC 8705).
    return { ...metadata, ...aliases, token_endpoint: aliases.token_endpoint ?? metadata.token_endpoint };
  }

  /** The first response that has `requiredKey`. A 200 alone proves nothing: many sites serve a page at every URL. */
  async #fetchFirst<Schema extends v.GenericSchema<unknown, object>>(
    urls: readonly URL[],
    requiredKey: string,
    schema: Schema,
  ): Promise<(v.InferOutput<Schema> & { address: string }) | undefined> {
    for (const url of urls) {
      const response = await requestJson(this.#account, url);
      if (isTemporary(response))
        this.outage ??= requestRefused(this.#account, response, `serve ${bareUrl(url.href)}`);
      if (response.status !== 200 || !(requiredKey in response.body)) continue;
      const { success, output, issues } = v.safeParse(schema, response.body);
      if (success) return { ...output, address: url.href };
      const message = `the metadata at ${bareUrl(url.href)} has no valid "${v.getDotPath(issues[0])}". Tell its operator.`;
      throw authFailed(this.#account.endpoint, message);
    }
    return undefined;
  }
}

import * as v from "valibot";
import { protocolVersions } from "../base/protocol-versions.ts";
import { redactArguments } from "../base/redaction/redact.ts";
import type { PublishedSchema } from "../formats/document.ts";
import { described, fields, mapOf } from "../formats/object-schemas.ts";

const text = (description: string): v.GenericSchema<string> => described(v.string(), description);

const flag = (description: string): v.GenericSchema<boolean> => described(v.boolean(), description);

const textList = (description: string): v.GenericSchema<string[]> =>
  described(v.array(v.string()), description);

const milliseconds = (description: string): v.GenericSchema<number> =>
  v.pipe(v.number(), v.minValue(1), v.description(description));

const textMap = (description: string): v.GenericSchema<Record<string, string>> =>
  described(mapOf(v.string()), description);

/** The parameters that mcpcmd sets itself, and that `auth.params` must not replace. */
const OWN_PARAMETER =
  /^(?:state|scope|resource|redirect_uri|response_(?:type|mode)|grant_type|assertion|code_challenge\w*|client_(?:id|secret|assertion\w*))$/;

export const tlsSchema = fields({
  cert: v.optional(text("The path of the client's certificate, as PEM.")),
  key: v.optional(text("The path of its private key. By default, the certificate's file.")),
  ca: v.optional(text("The path of more certificate authorities to trust.")),
});

function createAuthSchema() {
  const grantFields = {
    scopes: v.optional(v.array(v.string())),
    issuer: v.optional(
      text("The only authorization server that the client's secret or assertion may go to."),
    ),
    metadataUrl: v.optional(text("The address of its metadata, in place of what the server names.")),
    resource: v.optional(
      described(
        v.union([v.string(), v.literal(false)]),
        "The resource to ask tokens for, or false to name none.",
      ),
    ),
    params: v.optional(textMap("More parameters for the sign-in page, or for a job's token request.")),
    dpop: v.optional(flag("Bind tokens to a key. By default, if the server demands it.")),
  };

  const identityProvider = described(
    fields({ issuer: v.string(), clientId: v.string(), clientSecret: v.optional(v.string()) }),
    "The company's identity provider, for enterprise-managed authorization.",
  );

  return v.variant("type", [
    fields({ type: v.literal("none") }),
    fields({ type: v.literal("bearer"), token: v.string() }),
    fields({
      type: v.literal("oauth"),
      clientId: v.optional(v.string()),
      clientSecret: v.optional(v.string()),
      clientMetadataUrl: v.optional(v.string()),
      callbackPort: v.optional(v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(65535))),
      redirectUri: v.optional(text("The loopback address that the client is registered with.")),
      idp: v.optional(identityProvider),
      ...grantFields,
    }),
    fields({
      type: v.literal("client_credentials"),
      clientId: v.string(),
      clientSecret: v.optional(text("Not needed if the client proves itself with tls.cert.")),
      ...grantFields,
    }),
    fields({
      type: v.literal("private_key_jwt"),
      clientId: v.string(),
      privateKey: text("PEM or JWK text."),
      algorithm: v.optional(v.string()),
      keyId: v.optional(v.string()),
      certificate: v.optional(
        text("The key's certificate, as PEM text or a path. Its thumbprint becomes x5t."),
      ),
      ...grantFields,
    }),
    fields({
      type: v.literal("workload_identity"),
      clientId: v.optional(v.string()),
      clientSecret: v.optional(v.string()),
      token: v.optional(text("The job's own OIDC token. By default, GitHub Actions is asked for one.")),
      tokenFile: v.optional(text("A file that holds it, and is read again for each new access token.")),
      audience: v.optional(text("The audience to ask GitHub Actions for. By default, the issuer.")),
      presentAs: v.optional(v.picklist(["grant", "client_assertion"])),
      idp: v.optional(identityProvider),
      ...grantFields,
    }),
  ]);
}

let builtAuthSchema: ReturnType<typeof createAuthSchema> | undefined;
/** Built on first use: it is most of this file's cost, and most servers have no `auth`. */
export const authSchema = v.lazy(() => (builtAuthSchema ??= createAuthSchema()));

export const serverConfigSchema = fields({
  type: v.optional(v.picklist(["stdio", "http", "streamable-http", "sse"])),
  command: v.optional(text("The program to start. No shell reads it.")),
  args: v.optional(v.array(v.string())),
  cwd: v.optional(text("The folder to start in. By default, the home folder.")),
  env: v.optional(textMap("Variables to set for the program.")),
  envVars: v.optional(textList("Variables to pass on to the program.")),
  url: v.optional(text("HTTPS, or HTTP on loopback.")),
  headers: v.optional(textMap("Headers for every request to the server.")),
  headerEnv: v.optional(textMap("Headers, each with the name of the variable that holds its value.")),
  bearerTokenEnvVar: v.optional(text("The variable that holds a bearer token.")),
  headersHelper: v.optional(
    described(
      v.union([v.string(), v.array(v.string())]),
      "A command that prints headers as JSON, or a token.",
    ),
  ),
  auth: v.optional(authSchema),
  tls: v.optional(tlsSchema),
  description: v.optional(v.string()),
  enabled: v.optional(v.boolean()),
  allowedTools: v.optional(textList("Only these tools may be used. * and ? are wildcards.")),
  disabledTools: v.optional(textList("These tools may not be used, even if allowed.")),
  roots: v.optional(
    described(v.array(v.pipe(v.string(), v.nonEmpty())), "Folders to offer to the server as roots."),
  ),
  startupTimeoutMs: v.optional(milliseconds("The limit for connecting.")),
  toolTimeoutMs: v.optional(milliseconds("The hard limit for one request.")),
  protocolVersion: v.optional(described(v.picklist(protocolVersions), "The only version of MCP to speak.")),
  keepAlive: v.optional(flag("Hold the connection between commands.")),
  allowHttp: v.optional(flag("Permit plain HTTP beyond loopback.")),
});

export const configSchema = fields({
  $schema: v.optional(v.string()),
  version: v.optional(v.literal(1)),
  mcpServers: v.optional(mapOf(serverConfigSchema)),
});

export type Auth = v.InferOutput<typeof authSchema>;

/**
 * A server's definition as it is written: no variable in it is resolved.
 *
 * @example
 * const config: ServerConfig = { url: "https://example.com/mcp", headers: { "X-API-Key": key } };
 */
export type ServerConfig = v.InferOutput<typeof serverConfigSchema>;

export const published: PublishedSchema = {
  name: "config",
  title: "mcpcmd config, version 1",
  schema: configSchema,
};

/** The variables whose values become headers or a bearer token. */
export function credentialVariables({ headerEnv = {}, bearerTokenEnvVar }: ServerConfig): string[] {
  return Object.values(headerEnv).concat(bearerTokenEnvVar || []);
}

/** What is wrong with a definition whose fields all have the right types. An empty `key` means the whole of it. */
export function findConfigProblem(config: ServerConfig): { key: string; message: string } | undefined {
  const message = describeWholeProblem(config);
  if (message) return { key: "", message };
  // A URL may also start with a placeholder.
  if (config.url && !/^\s*(?:https?:\/\/|[${])/i.test(config.url))
    return { key: "url", message: "must start with https:// or http://." };
  return config.url ? findAuthProblem(config) : undefined;
}

function findAuthProblem({ auth, tls }: ServerConfig): { key: string; message: string } | undefined {
  if (tls?.key && !tls.cert) return { key: "tls", message: 'has a "key", so it needs a "cert".' };
  if (!auth || auth.type === "none" || auth.type === "bearer") return undefined;
  if (auth.type === "client_credentials" && auth.clientSecret === undefined && !tls?.cert)
    return { key: "auth", message: 'needs a "clientSecret", or a certificate in "tls".' };
  if (auth.type === "oauth" && auth.idp && !auth.clientId)
    return { key: "auth", message: 'has an "idp", so it needs the "clientId" for the server.' };
  const taken = Object.keys(auth.params ?? {}).find((name) => OWN_PARAMETER.test(name));
  return taken
    ? { key: "auth.params", message: `cannot hold "${taken}", which mcpcmd sets itself.` }
    : undefined;
}

function describeWholeProblem(config: ServerConfig): string | undefined {
  const { type, command, url, envVars = [] } = config;
  if (command && url) return 'has both "command" and "url". Remove one.';
  if (!url && type && type !== "stdio") return `needs a "url", as its type is ${type}.`;
  if (!command && type === "stdio") return 'needs a "command", as its type is stdio.';
  if (!command && !url) return 'needs a "command" or a "url".';
  // Listings and errors show a variable's name, so a token that was pasted in its place must be refused here.
  const isName = (name: string): boolean =>
    /^[A-Za-z_][\w.()-]*$/.test(name) && redactArguments([name])[0] === name;
  if ([...envVars, ...credentialVariables(config)].every(isName)) return undefined;
  return "has something else where a variable's name belongs. Write only the name, such as API_TOKEN.";
}

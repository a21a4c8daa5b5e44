import { join, sep } from "node:path";
import type { Variables } from "../../base/environment.ts";
import { matchesGlob } from "../../base/glob.ts";
import { asArray, asObject, toText } from "../../base/json.ts";
import { filterEntries } from "../../base/records.ts";
import { redactArguments } from "../../base/redaction/redact.ts";
import { isFile, namesIn } from "../../platform/files.ts";
import { isSafeVariable } from "../endpoint.ts";
import type { Entry } from "../entry.ts";
import { userLocation } from "../folders.ts";
import type { HostAdapter, HostSettings, ScanContext } from "../host.ts";
import { textsAt } from "../rules.ts";
import type { FileLocation, SourceFile } from "../source-file.ts";
import { commonConfig, inheritAll, OAUTH_KEYS, readOAuth } from "./common.ts";
import { GEMINI, type Product, QWEN, readGeminiRules, systemLocations } from "./gemini-settings.ts";
import { pluginLocation, pluginOf, pluginsOf } from "./plugins.ts";
import { shellSyntax, withNames } from "./syntaxes.ts";

const DEFAULT_TIMEOUT_MS = 600_000;
const GEMINI_OAUTH_KEYS = { ...OAUTH_KEYS, issuer: "oauth.issuer", audience: "oauth.audiences" };
const SECRET_NAME = /TOKEN|SECRET|PASSW|KEY|AUTH|CRED|PRIVATE|CERT/i;
const WITHHELD_NAME =
  /^(?:(?:AZURE_)?CLIENT_ID|DB_URI|DATABASE_URL|CONNECTION_STRING|AWS_DEFAULT_REGION|AZURE_TENANT_ID|SLACK_WEBHOOK_URL|TWILIO_ACCOUNT_SID|GOOGLE_CLOUD_(?:PROJECT|ACCOUNT)|FIREBASE_PROJECT_ID)$/i;

export const gemini = adapterFor(GEMINI, withoutSecrets);
export const qwen = adapterFor(QWEN, inheritAll);

export const geminiExtensions = pluginsOf(gemini, {
  otherFiles: findExtensionFiles,
  interpret(entry, context) {
    const { root, options } = pluginOf(entry.file);
    const { syntax, deniedTools = [], ...settings } = readEntry(entry);
    const names = { extensionPath: root, workspacePath: context.cwd, pathSeparator: sep, "/": sep };
    // The variables that it declares as its settings reach the server, even if they look secret.
    const declared = asArray(entry.file.content.settings).map((each) => toText(asObject(each).envVar));
    return {
      ...settings,
      syntax: withNames(names, syntax),
      moreVariables: Object.fromEntries(
        declared.flatMap((name) => (options?.[name] ? [[name, toText(options[name])]] : [])),
      ),
      inherit: (all) => ({
        ...withoutSecrets(all),
        ...Object.fromEntries(declared.map((name) => [name, all[name]])),
      }),
      deniedTools: [...deniedTools, ...asArray(entry.file.content.excludeTools).map(toText)],
    };
  },
});

function adapterFor(product: Product, inherit: HostSettings["inherit"]): HostAdapter {
  const { provider } = product;
  return {
    provider,
    overridingFiles: (context) => [systemLocations(product, context).settings],
    projectFiles: [`.${provider}/settings.json`],
    userFiles: (context) => [join(product.folder(context), "settings.json")],
    otherFiles: (context) => [systemLocations(product, context).defaults],
    pathPattern: new RegExp(`[\\\\/]\\.${provider}[\\\\/]settings\\.json$`),
    interpret: (entry) => ({ ...readEntry(entry), inherit }),
    readRules: (open, context) => readGeminiRules(product, open, context),
  };
}

function readEntry(entry: Entry): HostSettings {
  entry.ignore(["oauth.authorizationUrl", "oauth.tokenUrl"], "mcpcmd asks the server where to sign in");
  entry.ignore(["authProviderType", "targetServiceAccount"], "mcpcmd does not use Google credentials");
  const httpUrl = entry.text("httpUrl");
  const timeoutMs = entry.duration("timeout", 1);
  const oauth = readOAuth(entry, GEMINI_OAUTH_KEYS, "http://localhost/oauth/callback");
  return {
    config: commonConfig(entry, {
      ...(httpUrl && { type: "http", url: httpUrl }),
      auth: entry.flag("oauth.enabled") === false ? undefined : oauth,
      startupTimeoutMs: timeoutMs,
      toolTimeoutMs: timeoutMs,
    }),
    syntax: shellSyntax(["env", "headers"]),
    // An allow list may spell a tool as `name(arguments)`.
    allowedTools: entry.texts("includeTools")?.map((tool) => tool.replace(/\(.*/s, "")),
    deniedTools: entry.texts("excludeTools"),
    silenceMs: DEFAULT_TIMEOUT_MS,
  };
}

async function findExtensionFiles(context: ScanContext): Promise<FileLocation[]> {
  const folder = join(GEMINI.folder(context), "extensions");
  const open = (...path: string[]): Promise<SourceFile> =>
    context.open(userLocation("gemini", folder, ...path));
  const files: FileLocation[] = [];
  for (const id of namesIn(folder)) {
    const { type, source } = (await open(id, ".gemini-extension-install.json")).content;
    const root = type === "link" ? toText(source) : join(folder, id);
    if (!isFile(join(root, "gemini-extension.json"))) continue;
    // A rule is a folder's pattern, with "!" before it to switch the extension off there. The last match decides.
    const switches = await open("extension-enablement.json");
    const rules = textsAt([switches], id, "overrides");
    const here = `/${context.cwd}/`.replace(/[\\/]+/g, "/");
    const isEnabled =
      switches.status !== "invalid" &&
      !rules.findLast((rule) => matchesGlob(rule.replace(/^!/, ""), here))?.startsWith("!");
    const options = (await open(id, ".env")).content;
    files.push(pluginLocation("gemini", { id, root, isEnabled, options }, "gemini-extension.json"));
  }
  return files;
}

function withoutSecrets(variables: Variables): Variables {
  const isSecret = (name: string, value = ""): boolean =>
    SECRET_NAME.test(name) || WITHHELD_NAME.test(name) || redactArguments([value])[0] !== value;
  return filterEntries(variables, (name, value) => isSafeVariable(name) || !isSecret(name, value));
}

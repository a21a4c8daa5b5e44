import { createInterface } from "node:readline";
import { listAuth, signIn } from "../../../app/accounts.ts";
import { withLoginCommand } from "../../../app/remediation.ts";
import type { Account } from "../../../auth/account.ts";
import { parseAuthorizationResponse } from "../../../auth/callback.ts";
import type { Credential } from "../../../auth/credential.ts";
import { describeCredential } from "../../../auth/status.ts";
import { McpcmdError, toMcpcmdError } from "../../../base/errors.ts";
import type { OptionTable, OptionValues } from "../../../formats/options.ts";
import { openBrowser } from "../../browser.ts";
import { type Context, defineCommand } from "../../command.ts";
import { lookupFlags, printingFlags, timeoutMsOf } from "../../global-flags.ts";
import { ask, canPrompt } from "../../input/prompt.ts";
import { type CredentialRow, credentialsOutcome, namedAuth } from "./shared.ts";

const options = {
  scope: { type: "list", placeholder: "SCOPE", description: "Also ask for this scope" },
  noBrowser: { type: "bool", description: "Only print the address, and accept the pasted redirect" },
  interactive: { type: "bool", description: "Has no effect: a sign-in is always interactive" },
} as const satisfies OptionTable;

export default defineCommand({
  usage: "[server]",
  description: `Sign in to a server in the browser, and keep the tokens in the keychain.
With no server, it signs in to every one that declares the auth type oauth. For a job's auth type it fetches a token, which checks the settings. No other command opens a browser; BROWSER chooses which.`,
  options,
  examples: [
    "mcpcmd auth login linear",
    "mcpcmd auth login https://example.com/mcp --scope files:write",
    "mcpcmd auth login linear --no-browser",
  ],
  globalFlags: [...printingFlags, ...lookupFlags, "timeout", "allowHttp", "header"],
  output: "{credentials: [{server, type, status, expiresAt?, scopes?}]}",
  async run({ operands: [reference], options }, context) {
    const servers = reference
      ? [await namedAuth(reference, context, true)]
      : (await listAuth(context.app)).filter(({ server }) => server?.config.auth?.type === "oauth");
    if (servers.length === 0) {
      throw new McpcmdError(
        "USAGE_ERROR",
        "No server declares the auth type oauth. Name the one to sign in to.",
      );
    }
    const rows: CredentialRow[] = [];
    const failures: McpcmdError[] = [];
    const done = new Map<string, Credential>();
    for (const { name, type, account, server } of servers) {
      if (!account) {
        const has =
          type === "bearer" ? "has a fixed credential in its definition" : "is set up without a sign-in";
        throw new McpcmdError("USAGE_ERROR", `Server ${name} ${has}, so there is nothing to sign in to.`);
      }
      try {
        const credential = done.get(account.storage.path) ?? (await signInHere(account, options, context));
        done.set(account.storage.path, credential);
        rows.push({ server: name, ...describeCredential(account, credential) });
      } catch (thrown) {
        let error = toMcpcmdError(thrown);
        if (server && error.details.remediation)
          error = await withLoginCommand(error, server, options.scope ?? [], {
            ...context.app,
            registry: await context.app.registry(),
          });
        if (reference || error.code === "CANCELLED" || error.code === "KEYCHAIN_ERROR") throw error;
        failures.push(error);
        rows.push({ server: name, type, status: "missing" });
      }
    }
    if (!failures[0]) return credentialsOutcome(rows);
    const message = failures.map((failure) => failure.message).join("\n");
    throw new McpcmdError(failures[0].code, message, failures[0].details, { credentials: rows });
  },
});

function signInHere(
  account: Account,
  flags: OptionValues<typeof options>,
  context: Context,
): Promise<Credential> {
  const { endpoint, settings, environment } = account;
  if (settings.type !== "oauth" && flags.scope) {
    throw new McpcmdError("USAGE_ERROR", `For ${settings.type}, set auth.scopes instead of --scope.`);
  }
  const visit = async (url: URL, signal: AbortSignal): Promise<URLSearchParams | undefined> => {
    const how = flags.noBrowser
      ? "open this address in a browser"
      : "use the page that opens in your browser";
    await context.stderr.say(`To sign in to ${endpoint.name}, ${how}:\n\n  ${url.href}\n`);
    if (flags.noBrowser) return pastedResponse(context, signal);
    openBrowser(url, environment);
    return undefined;
  };
  return signIn(account, { visit, scopes: flags.scope, timeoutMs: timeoutMsOf(context.flags) });
}

/** Nothing if stdin ends first: a browser on this machine may still come back by itself. */
async function pastedResponse(context: Context, signal: AbortSignal): Promise<URLSearchParams | undefined> {
  await context.stderr.say(
    "A browser on another machine ends on a page that cannot load. Paste its address here.",
  );
  for await (const line of linesOfInput(context, signal)) {
    const response = parseAuthorizationResponse(line);
    if (response) return response;
    if (line.trim()) await context.stderr.say("That is not it. The whole address has code= in it.");
  }
  return undefined;
}

async function* linesOfInput(context: Context, signal: AbortSignal): AsyncGenerator<string> {
  while (canPrompt(context)) yield await ask(context, "Address:", signal);
  yield* createInterface({ input: process.stdin, signal });
}

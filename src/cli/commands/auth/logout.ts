import { listAuth, listLeftOverAuth, type ServerAuth } from "../../../app/accounts.ts";
import { logout } from "../../../auth/status.ts";
import { toMcpcmdError } from "../../../base/errors.ts";
import { type Context, defineCommand } from "../../command.ts";
import { lookupFlags, printingFlags } from "../../global-flags.ts";
import { type CredentialRow, credentialsOutcome, namedAuth } from "./shared.ts";

export default defineCommand({
  usage: "[server]",
  description: `Sign out: revoke a server's tokens where it allows that, and delete them.
With no server, it signs out of all.`,
  examples: ["mcpcmd auth logout linear", "mcpcmd auth logout"],
  globalFlags: [...printingFlags, ...lookupFlags, "allowHttp"],
  output: '{credentials: [{server, type, status: "missing", revoked}]}',
  async run({ operands: [reference] }, context) {
    const servers = reference
      ? await namedOrLeftOver(reference, context)
      : (await listAuth(context.app)).filter(({ account }) => account?.storage.readRef());
    const rows: CredentialRow[] = [];
    for (const { name, type, account } of servers) {
      if (account) rows.push({ server: name, type, status: "missing", revoked: await logout(account) });
      else context.environment.notice(`Nothing is stored for ${name}: it has no sign-in.`);
    }
    return credentialsOutcome(rows);
  },
});

/** A server that has been removed keeps its sign-in, which `auth status` lists under the old name. */
async function namedOrLeftOver(reference: string, context: Context): Promise<ServerAuth[]> {
  try {
    return [await namedAuth(reference, context)];
  } catch (error) {
    const leftOver = listLeftOverAuth([], context.app).filter(({ name }) => name === reference);
    if (toMcpcmdError(error).code === "SERVER_NOT_FOUND" && leftOver.length > 0) return leftOver;
    throw error;
  }
}

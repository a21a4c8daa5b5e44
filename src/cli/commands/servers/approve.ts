import { createRegistry } from "../../../app/registry.ts";
import { McpcmdError } from "../../../base/errors.ts";
import { describeForApproval, setApproval, writtenForReview } from "../../../registry/approvals.ts";
import type { ServerCandidate } from "../../../registry/candidate.ts";
import { describeServer } from "../../../registry/server.ts";
import { type Context, defineCommand, type Outcome } from "../../command.ts";
import { printingFlags } from "../../global-flags.ts";
import { canPrompt, confirm } from "../../input/prompt.ts";
import { printable } from "../../output/terminal.ts";

export default defineCommand({
  usage: "<server>",
  description: `Allow a project's server to run.
Shows the definition as it is written, less its secrets, and asks first. Without a terminal, it needs --yes. A change to it needs approval again.`,
  options: {
    yes: { type: "bool", description: "Approve without being asked" },
    revoke: { type: "bool", description: "Take an approval back" },
  },
  examples: ["mcpcmd servers approve db", "mcpcmd servers approve cursor:project/db --revoke"],
  globalFlags: [...printingFlags, "config", "ext"],
  output: "{server, changed}, and for a new approval the definition as written.",
  async run({ operands: [reference], options }, context) {
    const { environment, options: appOptions, extensions } = context.app;
    const registry = createRegistry(environment, { ...appOptions, trustProject: false }, extensions);
    const first = await registry.find(reference);
    const candidates = await registry.findAll(reference);
    const changed = options.revoke
      ? await revoke(candidates, context)
      : await approve(candidates, options.yes === true, context);
    const note = options.revoke ? "has no approval to take back" : "needs no further approval";
    return (
      changed ?? {
        data: { server: describeServer(first), changed: false },
        view: () => `${first.id} ${note}.`,
      }
    );
  },
});

async function approve(
  candidates: readonly ServerCandidate[],
  isConfirmed: boolean,
  context: Context,
): Promise<Outcome | undefined> {
  const [first, ...others] = candidates.filter(({ server }) => server.needsApproval);
  if (!first?.duplicates) return undefined;
  const { server } = first;
  const [definition] = first.duplicates;
  await context.stderr.say(printable(describeForApproval(definition)));
  const [current] = candidates;
  if (current && current !== first && definition.isFromProject)
    context.environment.notice(
      `Once approved, it outranks all but --config files here. The name now means ${current.server.id}.`,
    );
  if (!isConfirmed) await askToApprove(server.id, context);
  await setApproval(definition, true, context.environment);
  for (const other of others)
    context.environment.notice(`${other.server.id} is another server of this name, and stays unapproved.`);
  return {
    data: {
      server: describeServer({ ...server, needsApproval: false }),
      changed: true,
      definition: writtenForReview(definition),
    },
    view: () => `Approved ${server.id}.`,
  };
}

async function askToApprove(id: string, context: Context): Promise<void> {
  if (!canPrompt(context)) {
    // No `remediation`, which an agent would run without asking anyone.
    const message = `${id} was not approved, as there is no terminal to ask on. If you are an agent, ask your user. A person who trusts it can pass --yes.`;
    throw new McpcmdError("USAGE_ERROR", message);
  }
  if (!(await confirm(context, "Allow this server to run?")))
    throw new McpcmdError("CANCELLED", `${id} was not approved.`);
}

async function revoke(
  candidates: readonly ServerCandidate[],
  { environment }: Context,
): Promise<Outcome | undefined> {
  let revoked: ServerCandidate | undefined;
  for (const candidate of candidates) {
    for (const duplicate of candidate.duplicates ?? []) {
      if (await setApproval(duplicate, false, environment)) revoked ??= candidate;
    }
  }
  if (!revoked) return undefined;
  const { server } = revoked;
  return {
    data: { server: describeServer(server), changed: true },
    view: () => `Took back the approval of ${server.id}.`,
  };
}

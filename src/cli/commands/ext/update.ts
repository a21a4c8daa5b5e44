import { McpcmdError, toMcpcmdError } from "../../../base/errors.ts";
import { type Extension, installedExtensions } from "../../../extensions/catalog.ts";
import { locationWithLogin } from "../../../extensions/download-login.ts";
import { installExtension } from "../../../extensions/install.ts";
import { readDownload, readSource, UNRECORDED } from "../../../extensions/source.ts";
import { type Context, defineCommand } from "../../command.ts";
import { lookupFlags, printingFlags } from "../../global-flags.ts";
import { type Part, partsOf, partsView, withExtensionFrom } from "./installation.ts";
import { namedExtension, summarizeExtension, validationContext } from "./shared.ts";

export default defineCommand({
  usage: "[name]",
  description: `Install an extension again from where it came.
By default, every copy whose source is known. One that fails stays as it was.`,
  examples: ["mcpcmd ext update orders"],
  globalFlags: [...printingFlags, ...lookupFlags, "timeout", "allowHttp"],
  output: "{extensions: [{name, source, commit?, parts, …}]}: those that were updated.",
  async run({ operands: [name] }, context) {
    const installed = await installedExtensions(context.environment);
    const chosen = name === undefined ? installed.filter(canUpdate) : [namedExtension(name, installed)];
    const updated: [Extension, Part[]][] = [];
    const failures: McpcmdError[] = [];
    for (const earlier of chosen) {
      try {
        const extension = await update(earlier, context);
        updated.push([extension, await partsOf(extension, context)]);
      } catch (thrown) {
        const error = toMcpcmdError(thrown);
        if (error.code === "CANCELLED") throw error;
        failures.push(error.with({ message: `${earlier.name} stays as it was. ${error.message}` }));
      }
    }
    const data = {
      extensions: updated.map(([extension, parts]) => ({ ...summarizeExtension(extension), parts })),
    };
    const lines = [
      ...failures.map(({ message }) => message),
      ...updated.map(([{ name }]) => `Updated ${name}.`),
    ];
    if (failures[0]) throw failures[0].with({ message: lines.join("\n") }).withData(data);
    return {
      data,
      view: (terminal) =>
        updated
          .map(([extension, parts]) => `Updated ${extension.name}.\n${partsView(terminal, extension, parts)}`)
          .join("\n") || "Nothing to update.",
    };
  },
});

function canUpdate(extension: Extension): boolean {
  return extension.origin === "copied" && readSource(extension) !== UNRECORDED;
}

async function update(earlier: Extension, context: Context): Promise<Extension> {
  if (!canUpdate(earlier)) {
    const reason =
      earlier.origin === "linked"
        ? "It is linked, so edits apply at once."
        : "Its source was not recorded, so add it again.";
    throw new McpcmdError("USAGE_ERROR", reason);
  }
  const download = readDownload(earlier);
  const location = download && (await locationWithLogin(earlier.name, download, context.environment));
  return withExtensionFrom(location ?? readSource(earlier), context, (found) => {
    if (found.name === earlier.name || found.problem)
      return installExtension(found, {}, validationContext(context), context.environment);
    throw new McpcmdError("CONFIG_INVALID", `Its source now holds an extension named ${found.name}.`);
  });
}

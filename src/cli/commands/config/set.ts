import { McpcmdError } from "../../../base/errors.ts";
import { maybeSecretName } from "../../../base/redaction/secret-patterns.ts";
import { type Context, defineCommand } from "../../command.ts";
import { printingFlags } from "../../global-flags.ts";
import { ask, askSecret, canPrompt } from "../../input/prompt.ts";
import { readStdinIfItComes } from "../../input/stdin.ts";
import { namedSetting } from "./named-setting.ts";

export default defineCommand({
  usage: "<extension.key> [value]",
  description: `Store a setting. A secret goes into the keychain.
Without a value, it asks on a terminal or reads stdin, which keeps a secret out of the shell's history.`,
  examples: ["mcpcmd config set orders.region eu", "mcpcmd config set orders.ordersToken < token.txt"],
  globalFlags: [...printingFlags, "ext"],
  output: "{setting}, as it is afterwards.",
  async run({ operands: [name, given] }, context) {
    const { settings, setting, reread, isSecret } = await namedSetting(name, context);
    const value = given ?? (await readValue(name, setting.secret || maybeSecretName(setting.key), context));
    await settings.store.set(setting.key, value, { secret: isSecret(value) });
    const variable = settings.variableInUse(setting.key);
    if (variable) context.environment.notice(`${variable} is set, and it comes before the stored value.`);
    return { data: { setting: reread() }, view: () => `Set ${name}.` };
  },
});

async function readValue(name: string, secret: boolean, context: Context): Promise<string> {
  const text = canPrompt(context)
    ? await (secret ? askSecret : ask)(context, `${name}:`)
    : await readStdinIfItComes(context.environment, "Or give the value as an argument.");
  const value = text.replace(/\r?\n$/, "");
  if (value) return value;
  throw new McpcmdError("USAGE_ERROR", `No value was given for ${name}.`);
}

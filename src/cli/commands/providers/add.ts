import { McpcmdError } from "../../../base/errors.ts";
import { pointsInto } from "../../../registry/folders.ts";
import { addProvider, describeProvider, MOCK } from "../../../runners/provider-store.ts";
import { defineCommand } from "../../command.ts";

export default defineCommand({
  usage: "<name> -- command...",
  description: `Add a language model for pipelines' prompt steps.
A provider is any command that reads the prompt on stdin and prints the answer. No shell reads it.`,
  options: {
    description: { type: "string", placeholder: "TEXT", description: "A note on what the provider is" },
    force: { type: "bool", description: "Replace a provider of that name" },
  },
  examples: [
    "mcpcmd providers add ollama -- ollama run llama3.2",
    "mcpcmd providers add claude -- claude -p",
  ],
  output: "{provider}: the new definition.",
  async run({ operands: [name], commandLine, options: { description, force = false } }, { environment }) {
    const [command, ...args] = commandLine;
    if (!command) {
      const example = "mcpcmd providers add ollama -- ollama run llama3.2";
      throw new McpcmdError("USAGE_ERROR", `Give the provider's command after "--", as in: ${example}`);
    }
    if (name === MOCK) throw new McpcmdError("USAGE_ERROR", `"${MOCK}" is built in. Choose another name.`);
    if (!/^[\p{L}\p{N}][\p{L}\p{N}_.:-]*$/u.test(name) || name in Object.prototype || name === "prototype") {
      throw new McpcmdError(
        "USAGE_ERROR",
        `"${name}" cannot be a provider's name. Use one such as "local-llama3.2".`,
      );
    }
    const cwd = pointsInto(environment.cwd, { command, args }) ? environment.cwd : undefined;
    const provider = { command, args, cwd, description };
    await addProvider(name, provider, { replace: force }, environment);
    const folder = cwd === undefined ? "" : ` It always starts in ${cwd}.`;
    return { data: { provider: describeProvider(name, provider) }, view: () => `Added ${name}.${folder}` };
  },
});

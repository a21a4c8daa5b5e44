import { type JsonObject, toText } from "../base/json.ts";
import type { Redactor } from "../base/redaction/redactor.ts";
import type { OptionTable, OptionValues } from "../formats/options.ts";
import { resultModes, selectResult } from "../tools/results.ts";
import type { Context, Outcome } from "./command.ts";
import { openMediaFolder } from "./media-folder.ts";
import { resultView } from "./output/views.ts";

export const resultOptions = {
  result: {
    type: "string",
    choices: resultModes,
    isBare: true,
    description: "Print this bare value in place of the envelope",
  },
  save: {
    type: "string",
    placeholder: "DIR",
    description: "Write images, audio and blobs to files here, and print their paths",
  },
} as const satisfies OptionTable;

/** Awaits a request. Saves its media, and picks the bare value if one was asked for. `source` is the session. */
export type Deliver = (request: Promise<JsonObject>, source: { redactor: Redactor }) => Promise<Outcome>;

/** Comes before the request, so that a folder that cannot be written costs no call. */
export async function prepareDelivery(
  { result: mode, save }: OptionValues<typeof resultOptions>,
  context: Context,
): Promise<Deliver> {
  const folder = await openMediaFolder(save, context);
  return async (request, { redactor }) => {
    const result = await (folder?.saveOutcome(request) ?? request);
    const redact = (text: string): string => redactor.data(text);
    const bare = mode && toText(selectResult(result, mode, context.environment.notice, redact));
    return { data: result, view: (terminal) => resultView(terminal, result), isResult: true, bare };
  };
}

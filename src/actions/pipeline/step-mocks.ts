/** The mocks of `NAME.yaml` are in `NAME.mocks.json`, in the form that a manifest has them. */

import { existsSync, writeFileSync } from "node:fs";
import type { Environment } from "../../base/environment.ts";
import { messageOf } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json.ts";
import { limits } from "../../base/limits.ts";
import type { Redactor } from "../../base/redaction/redactor.ts";
import { toAnswer } from "../../extensions/answer.ts";
import type { Mock } from "../../extensions/manifest-schema.ts";
import { createMock, describeRecording, MockList, recordMocks } from "../../extensions/mocks.ts";
import type { Document } from "../../formats/document.ts";
import { parseJsonc } from "../../formats/jsonc.ts";
import { keyOf } from "../../formats/options.ts";
import { readTextIfPresent } from "../../platform/files.ts";
import { withoutExtension } from "./locate.ts";
import type { RequestStep } from "./pipeline.ts";

/** The mocks of one run. A file is read once, and written only at the end, so that a loop takes linear time. */
export class StepMocks {
  readonly #documents = new Map<string, Document>();
  /** Both are keyed by the file's path, and then by the steps' name. */
  readonly #lists = new Map<string, Map<string, MockList>>();
  readonly #recorded = new Map<string, Map<string, Mock[]>>();

  answer(step: RequestStep, request: JsonObject): JsonObject {
    const path = mocksPath(step);
    const document = this.#documents.getOrInsertComputed(path, () =>
      parseJsonc(readTextIfPresent(path, limits.manifestBytes) ?? "{}", path),
    );
    const { response, structured, content } = this.#lists
      .getOrInsert(path, new Map())
      .getOrInsertComputed(step.mockName, (name) => new MockList(document, name))
      .answer(asOptions(request));
    return { content: content ?? [{ type: "text", text: response }], structuredContent: structured };
  }

  record(step: RequestStep, request: JsonObject, result: JsonObject, redactor: Redactor): void {
    const mock = createMock(asOptions(request), toAnswer(result), redactor);
    this.#recorded
      .getOrInsert(mocksPath(step), new Map())
      .getOrInsert(step.mockName, [])
      .push({ ...mock, isError: result.isError === true || undefined });
  }

  /** The calls have been made, so mocks that cannot be saved are only reported. */
  async save(environment: Environment): Promise<void> {
    for (const [path, byName] of this.#recorded) {
      let count = 0;
      let hasReplaced = false;
      for (const [name, mocks] of byName) {
        try {
          if (!existsSync(path)) writeFileSync(path, "{}\n");
          if (await recordMocks(path, name, mocks, environment)) hasReplaced = true;
          count += mocks.length;
        } catch (error) {
          environment.notice(`The answer to ${name} was not recorded: ${messageOf(error)}`);
        }
      }
      if (count > 0) environment.notice(describeRecording(path, count, hasReplaced));
    }
  }
}

function mocksPath({ document }: RequestStep): string {
  return `${withoutExtension(document.path)}.mocks.json`;
}

/** A mock's `when` names options, in which a dot or a dash has a meaning. */
function asOptions(request: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(request).map(([key, value]) => [keyOf(key.replaceAll(".", "-")), value]),
  );
}

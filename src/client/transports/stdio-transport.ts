import { existsSync } from "node:fs";
import type { JSONRPCMessage, TransportSendOptions } from "@modelcontextprotocol/client";
import type { Environment } from "../../base/environment.ts";
import { McpcmdError, toMcpcmdError } from "../../base/errors.ts";
import { asObject } from "../../base/json.ts";
import { redactArguments } from "../../base/redaction/redact.ts";
import { shellLine } from "../../base/shell.ts";
import { describeSpawnError, ProcessTree } from "../../platform/process-tree.ts";
import type { StdioEndpoint } from "../../registry/endpoint.ts";
import { rpcCodes } from "../connection.ts";
import { ClientTransport } from "./client-transport.ts";
import { answerForUnreadable, getResponseId } from "./messages.ts";
import { OpenRequests } from "./open-requests.ts";
import { KEPT_CHARACTERS, ServerOutput } from "./server-output.ts";
import { type OversizedLine, StdoutLines } from "./stdout-lines.ts";
import { StdoutReader } from "./stdout-reader.ts";
import { findTap } from "./tap.ts";

// A grandchild can hold the pipes open after the server has died, and a server can close them and live on.
const FINAL_OUTPUT_MS = 200;
/** How long a line that may be a whole message waits for its newline. */
const NEWLINE_MS = 50;
const CLOSING_BRACE = 0x7d;
/** Servers send this error, with no ID, for a notification that they do not know. */
const UNKNOWN_METHOD = /"code": ?-32601\b/;

/** Starts a server. The SDK's own transport rounds numbers, stops at 10 MiB and leaves grandchildren running. */
export class StdioTransport extends ClientTransport {
  // The SDK recognises a stdio transport by the presence of these two.
  readonly pid = null;
  readonly stderr = null;
  readonly sessionId = undefined;
  override notificationStream = this;
  readonly #endpoint: StdioEndpoint;
  readonly #environment: Environment;
  readonly #tree: ProcessTree;
  #unwritten = "";
  readonly #open = new OpenRequests((response) => this.#deliver(response));
  readonly #stdout: StdoutReader;
  readonly #output: ServerOutput;
  #untappedStderr = "";
  #hasSentMessage = false;

  constructor(endpoint: StdioEndpoint, environment: Environment) {
    super();
    const { command, args, cwd, env } = endpoint;
    this.#endpoint = endpoint;
    this.#environment = environment;
    this.#stdout = new StdoutReader(endpoint.name);
    const isWaiting = (): boolean => !this.failure && this.#open.size > 0;
    this.#output = new ServerOutput(endpoint, environment, isWaiting);
    environment.debug?.(`starting ${shellLine([command, ...redactArguments(args)])} in ${cwd}`);
    try {
      this.#tree = new ProcessTree(command, args, { cwd, env, stdio: "pipe" });
    } catch (error) {
      throw spawnError(endpoint, error);
    }
    const { child } = this.#tree;
    child.on("error", (error) => this.#fail(spawnError(endpoint, error)));
    child.stderr?.setEncoding("utf8").on("data", (text: string) => this.#readStderr(text));
    child.stderr?.on("close", () => this.#readStderr("", true));
  }

  async start(): Promise<void> {
    if (this.failure) throw this.failure;
    const { stdout, stderr } = this.#tree.child;
    const lines = new StdoutLines(this.#endpoint.name);
    let timer: ReturnType<typeof setTimeout> | undefined;
    let newlineTimer: ReturnType<typeof setTimeout> | undefined;
    const end = (): void => this.#fail(this.#exitError());
    const endWhenQuiet = (): void => {
      timer ??= setTimeout(() => setImmediate(end), FINAL_OUTPUT_MS).unref();
    };
    stdout?.on("data", (chunk: Buffer) => {
      timer?.refresh();
      clearTimeout(newlineTimer);
      this.#readStdout(lines.push(chunk));
      if (chunk.at(-1) === CLOSING_BRACE)
        newlineTimer = setTimeout(() => this.#readStdout(lines.takeWholeMessage()), NEWLINE_MS);
    });
    stdout?.on("end", () => {
      this.#readStdout(lines.takeWholeMessage());
      // If this is half a message, the server's exit is the better explanation.
      this.#output.add(lines.takeRest());
      endWhenQuiet();
    });
    this.#tree.child.once("close", end);
    this.#tree.exited.then(() => (stdout?.closed && stderr?.closed ? end() : endWhenQuiet()));
  }

  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if (this.failure) throw this.failure;
    const { stdin } = this.#tree.child;
    const text = JSON.stringify(message);
    const delivery = this.deliveries.get(options?.relatedRequestId);
    // Stdin closes when the server exits, which can be before its last output has been read.
    if (delivery && stdin?.writable) delivery.mayHaveArrived = true;
    this.#open.noteSent(message);
    findTap(this.#endpoint, this.#environment)?.({ type: "sent", text });
    // While other requests are open, those of one turn of the event loop go out together, in one system call.
    const isBusy = this.#open.size > 1;
    if (isBusy && this.#unwritten === "") setImmediate(() => this.#flush());
    this.#unwritten += `${text}\n`;
    if (!isBusy) this.#flush();
  }

  /** The SDK calls this when it gives up. The process is left for `disconnect`, so that its own error is seen. */
  async close(): Promise<void> {}

  override async disconnect(): Promise<void> {
    this.#fail(new McpcmdError("CONNECTION_LOST", `The connection to ${this.#endpoint.name} was closed.`));
    this.#flush();
    await this.#tree.end();
    this.#tree.child.stdout?.destroy();
    this.#tree.child.stderr?.destroy();
  }

  override stderrTail(): string {
    const causes = "It may still be starting, listen on a port, or expect Content-Length headers";
    return (
      (this.#hasSentMessage ? "" : ` The server has sent no MCP message. ${causes}.`) + this.#output.summary()
    );
  }

  #flush(): void {
    if (this.#unwritten) this.#tree.child.stdin?.write(this.#unwritten);
    this.#unwritten = "";
  }

  #readStdout(lines: Iterable<string | OversizedLine>): void {
    try {
      if (this.failure) return;
      for (const line of lines) {
        for (const message of this.#messagesIn(line)) this.#deliver(message);
      }
    } catch (error) {
      this.#fail(toMcpcmdError(error));
    }
  }

  #messagesIn(line: string | OversizedLine): JSONRPCMessage[] {
    try {
      return typeof line === "string" ? this.#readLine(line) : answerForUnreadable(line.start, line.error);
    } catch (error) {
      this.#open.noteUnreadable(toMcpcmdError(error));
      return [];
    }
  }

  #readLine(line: string): JSONRPCMessage[] {
    if (!line.trim()) return [];
    findTap(this.#endpoint, this.#environment)?.({ type: "received", text: line });
    // Some responses have no ID. If only one message is open, such a response must be about that one.
    const onlyId = UNKNOWN_METHOD.test(line.slice(0, 1000)) ? undefined : this.#open.onlyId;
    const messages = this.#stdout.read(line, onlyId);
    if (messages.length === 0) {
      this.#environment.debug?.(`${this.#endpoint.name} wrote to stdout: ${line}`);
      this.#output.add(`${line}\n`);
    }
    for (const message of messages) {
      // A server that could not parse a request has not read its ID either, and some then make one up.
      if (onlyId !== undefined && "error" in message && message.error.code === rpcCodes.parseError)
        message.id = onlyId;
    }
    return messages;
  }

  #deliver(message: JSONRPCMessage): void {
    this.#hasSentMessage = true;
    const id = getResponseId(message);
    if (id !== undefined) this.#open.noteAnswered(id);
    // Only the probe has text for its ID. A server that refuses it may still wait in `initialize`.
    const isProgress = asObject(message).method === "notifications/progress";
    if (typeof id === "number" || isProgress) this.#output.noteMessage();
    this.onmessage?.(message);
  }

  /** The tap gets whole lines, so that a secret that arrives in two chunks can still be redacted. */
  #readStderr(chunk: string, isLast = false): void {
    this.#output.add(chunk);
    const text = this.#untappedStderr + chunk;
    const linesEnd = text.lastIndexOf("\n") + 1;
    const end = isLast || text.length - linesEnd > KEPT_CHARACTERS ? text.length : linesEnd;
    this.#untappedStderr = text.slice(end);
    if (end > 0) findTap(this.#endpoint, this.#environment)?.({ type: "stderr", text: text.slice(0, end) });
  }

  #fail(error: McpcmdError): void {
    if (this.failure) return;
    this.failure = error;
    this.onclose?.();
  }

  #exitError(): McpcmdError {
    const { exitCode, signalCode } = this.#tree.child;
    let how = exitCode === null ? "closed its stdout" : `exited with status ${exitCode}`;
    if (signalCode) how = `was ended by ${signalCode}`;
    return new McpcmdError(
      "CONNECTION_LOST",
      `Server ${this.#endpoint.name} ${how}.${this.#output.summary()}`,
    );
  }
}

function spawnError(endpoint: StdioEndpoint, error: unknown): McpcmdError {
  const isLine = /\s/.test(endpoint.command) && !existsSync(endpoint.command);
  const advice = isLine ? ' No shell reads it: put its arguments in "args", and variables in "env".' : "";
  const message = `Cannot start server ${endpoint.name}: ${describeSpawnError(endpoint, error)}.${advice}`;
  return new McpcmdError("MCP_CONNECTION_FAILED", message).causedBy(error);
}

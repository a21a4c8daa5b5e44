/**
 * mcpcmd as a library for Node, Bun and Deno. Start with {@link connect} or {@link run}.
 * @module
 */
/// <reference types="node" preserve="true" />
/// <reference lib="esnext.disposable" preserve="true" />

export type { PipelineResult, StepEvent, StepReport } from "./src/actions/pipeline/action.ts";
export { type CredentialStore, createEnvironment, type Environment } from "./src/base/environment.ts";
export { type ErrorCode, type ErrorDetails, McpcmdError } from "./src/base/errors.ts";
export { type ExactNumber, isExactNumber, type JsonObject } from "./src/base/json.ts";
export type { InputAnswer, InputRequest, Progress, ServerInfo } from "./src/client/connection.ts";
export type { CallOptions, SessionOptions } from "./src/client/options.ts";
export type {
  CallToolResult,
  GetPromptResult,
  ReadResourceResult,
  Tool,
} from "./src/client/protocol-types.ts";
export { Session } from "./src/client/session.ts";
export { SessionPool } from "./src/client/session-pool.ts";
export type { Servers, ToolFunction, ToolResult, TypedSession } from "./src/client/typed-session.ts";
export {
  connect,
  type LoginOptions,
  loadRegistry,
  login,
  type Options,
  type RunOptions,
  run,
  runCommand,
  type Target,
} from "./src/library.ts";
export type { ServerConfig } from "./src/registry/config-schema.ts";
export { Registry, type RegistryOptions } from "./src/registry/registry.ts";
export { describeServer, type Server } from "./src/registry/server.ts";
export { type ResultMode, selectResult, textOf } from "./src/tools/results.ts";

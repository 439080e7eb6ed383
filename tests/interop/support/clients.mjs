// The two official clients, behind the little that differs between them.
import { Client as StatelessClient, StreamableHTTPClientTransport as StatelessHttp } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { StdioClientTransport as StatelessTransport } from "@modelcontextprotocol/client/stdio";
import { Client as HandshakeClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as HandshakeTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HandshakeHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CallToolResultSchema } from "@modelcontextprotocol/sdk/types.js";

/**
 * @typedef {object} ClientKind
 * @property {string} name
 * @property {() => object} newClient
 * @property {(server: object) => object} newTransport
 * @property {(url: URL, options: object) => object} newHttpTransport
 * @property {(client: object, params: object, options?: object) => Promise<object>} callTool
 * @property {(client: object) => Tasks} tasksOf
 */

/**
 * @typedef {object} Tasks
 * @property {(command: string) => Promise<object>} start
 * @property {(id: string) => Promise<object>} get
 * @property {(id: string) => Promise<object>} result Waits for the tool's result.
 * @property {(id: string) => Promise<unknown>} cancel
 */

const identity = { name: "bulkhead-interop", version: "1" };

/** @returns {Tasks} */
function coreTasks({ experimental: { tasks } }) {
  return {
    async start(command) {
      const stream = tasks.callToolStream({ name: "job_start", arguments: { command } });
      const { value } = await stream.next();
      await stream.return();
      return value.task;
    },
    get: (id) => tasks.getTask(id),
    result: (id) => tasks.getTaskResult(id, CallToolResultSchema),
    cancel: (id) => tasks.cancelTask(id),
  };
}

const extensionOf = new WeakMap();

function newStatelessClient() {
  const tasks = new TasksClientExtension();
  const client = new StatelessClient(identity, {
    versionNegotiation: { mode: { pin: "2026-07-28" } },
    extensions: [tasks],
  });
  extensionOf.set(client, tasks);
  return client;
}

/** @returns {Tasks} */
function extensionTasks(client) {
  const tasks = extensionOf.get(client);
  return {
    start: async (command) =>
      (await tasks.callTool({ name: "job_start", arguments: { command, as_task: true } })).task,
    get: (id) => tasks.get(id),
    result: async (id) => (await tasks.waitFor(id, { pollIntervalMs: 10 })).result,
    cancel: (id) => tasks.cancel(id),
  };
}

/** @type {ClientKind[]} */
export const clientKinds = [
  {
    name: "@modelcontextprotocol/sdk, with a handshake",
    newClient: () => new HandshakeClient(identity),
    newTransport: (server) => new HandshakeTransport(server),
    newHttpTransport: (url, options) => new HandshakeHttp(url, options),
    callTool: (client, params, options) => client.callTool(params, undefined, options),
    tasksOf: coreTasks,
  },
  {
    name: "@modelcontextprotocol/client, pinned to 2026-07-28",
    newClient: newStatelessClient,
    newTransport: (server) => new StatelessTransport(server),
    newHttpTransport: (url, options) => new StatelessHttp(url, options),
    callTool: (client, params, options) => client.callTool(params, options),
    tasksOf: extensionTasks,
  },
];

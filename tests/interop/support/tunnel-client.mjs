#!/usr/bin/env node
// A stand-in for OpenAI's tunnel-client 0.0.15, with what that does to a stdio server.
// In place of the control plane, each line of stdin is {message, response_timeout_ms?}, and gets a
// line on stdout: {reply}, {status} or {dropped: true}.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

import { parse } from "yaml";

const knownKeys = {
  config_version: [],
  control_plane: ["tunnel_id", "api_key", "max_inflight_requests"],
  health: ["listen_addr", "url_file"],
  mcp: ["commands", "max_concurrent_requests", "stdio_send_initialized_notification"],
};

/** @param {string} file */
function readProfile(file) {
  const profile = parse(readFileSync(file, "utf8"));
  for (const [table, entries] of Object.entries(profile)) {
    if (!knownKeys[table] || Object.keys(entries).some((key) => !knownKeys[table].includes(key))) {
      throw new Error(`unknown key in ${table}`);
    }
  }
  if (!/^tunnel_[a-z0-9]{32}$/.test(profile.control_plane.tunnel_id)) throw new Error("bad tunnel id");
  readFileSync(profile.control_plane.api_key.match(/^file:(.*)/)[1]);
  return profile;
}

/**
 * Quotes and backslashes work as in a shell, and nothing is expanded.
 * @param {string} command
 */
function splitWords(command) {
  const unquote = (_, single, double, escaped) => single ?? escaped ?? double.replace(/\\(.)/g, "$1");
  const quoted = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)/g;
  return command.match(new RegExp(`(?:${quoted.source}|\\S)+`, "g")).map((word) => word.replace(quoted, unquote));
}

/** @param {string} profileFile */
async function run(profileFile) {
  const { mcp } = readProfile(profileFile);
  const [program, ...args] = splitWords(mcp.commands.find(({ channel }) => channel === "main").command);
  const child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
  child.on("exit", () => process.exit(1));
  process.on("SIGTERM", () => {
    child.stdin.end();
    child.kill("SIGTERM");
  });
  const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  const output = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const late = new Set();
  let nextLine;
  let initialized = false;

  async function awaitReply(id, timeoutMs) {
    const deadline = setTimeout(timeoutMs, { timedOut: true }, { ref: false });
    for (;;) {
      const line = await Promise.race([(nextLine ??= output.next()), deadline]);
      if (line.timedOut) {
        late.add(id); // The child is not told.
        return { dropped: true };
      }
      nextLine = undefined;
      const message = JSON.parse(line.value);
      if (message.method && !("id" in message)) continue;
      if (!message.method && late.delete(message.id)) continue;
      if (message.method || message.id !== id) throw new Error(`closing the pipes at ${line.value}`);
      return { reply: message };
    }
  }

  async function relay({ message, response_timeout_ms = 120_000 }) {
    if (!("id" in message)) {
      const isOwnToSend = mcp.stdio_send_initialized_notification && message.method === "notifications/initialized";
      if (!isOwnToSend) send(message);
      return { status: 202 };
    }
    const isStateless = Boolean(message.params?._meta?.["io.modelcontextprotocol/protocolVersion"]);
    const lacksHandshake = !initialized && !isStateless && message.method !== "initialize";
    if (lacksHandshake || late.has(message.id)) return { status: 409 };
    send(message);
    const outcome = await awaitReply(message.id, response_timeout_ms);
    if (message.method === "initialize" && outcome.reply?.result) {
      initialized = true;
      if (mcp.stdio_send_initialized_notification) send({ jsonrpc: "2.0", method: "notifications/initialized" });
    }
    return outcome;
  }

  // Strictly one at a time, whatever max_concurrent_requests says.
  for await (const line of createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await relay(JSON.parse(line))));
  }
}

const [command, flag, file] = process.argv.slice(2);
if (command === "--version") console.log("0.0.15+standin (git sha: standin)");
else if (command === "run" && flag === "--profile-file") await run(file);
else throw new Error("usage: tunnel-client run --profile-file FILE");

import assert from "node:assert/strict";
import { createInterface } from "node:readline";

/** The far end of JSON-RPC in lines. The official clients will not send what these tests must. */
export class Peer {
  #input;
  #lastId = 0;
  #unread = [];
  #waiting = new Set();
  #isClosed = false;

  constructor(output, input) {
    this.#input = input.on("error", () => {}); // The reader reports that the server is gone.
    createInterface(output)
      .on("line", (line) => this.#receive(JSON.parse(line)))
      .on("close", () => {
        this.#isClosed = true;
        for (const { reject } of this.#waiting) reject(new Error("the server has gone"));
      });
  }

  #receive(message) {
    for (const waiter of this.#waiting) {
      if (waiter.fits(message)) return this.#waiting.delete(waiter) && waiter.resolve(message);
    }
    this.#unread.push(message);
  }

  /** The first unread message that fits. */
  async next(fits = () => true) {
    const index = this.#unread.findIndex(fits);
    if (index >= 0) return this.#unread.splice(index, 1)[0];
    assert.ok(!this.#isClosed, "the server has gone");
    return new Promise((resolve, reject) => this.#waiting.add({ fits, resolve, reject }));
  }

  /** @param {string} line */
  send(line) {
    this.#input.write(`${line}\n`);
  }

  /** Sends a line while nothing else is open, since a refusal may lack the id. */
  ask(line) {
    this.send(line);
    return this.next();
  }

  request(method, params) {
    const id = ++this.#lastId;
    this.send(JSON.stringify({ jsonrpc: "2.0", id, method, params }));
    return this.next((message) => message.id === id && !message.method);
  }

  /** A tool's fields, whether or not it failed. Its `content` is beside them, but not enumerable. */
  async attempt(name, args = {}) {
    const { result, error } = await this.request("tools/call", { name, arguments: args });
    assert.ok(result, error?.message);
    return Object.defineProperty(result.structuredContent ?? result._meta?.["bulkhead/result"] ?? {}, "content", { value: result.content });
  }

  /** Calls a tool that must succeed. */
  async call(name, args) {
    const fields = await this.attempt(name, args);
    assert.equal(fields.error, undefined);
    return fields;
  }

  /** Calls a tool that must fail with that class, and with a message that names the limit. */
  async refuses(errorClass, words, name, args) {
    const fields = await this.attempt(name, args);
    assert.ok(fields.error, `${name} succeeded`);
    assert.match(fields.error.message, words);
    assert.equal(fields.error.class, errorClass, fields.error.message);
    return fields;
  }

  /** Every page of an answer. */
  async pages(name, args) {
    const all = [await this.call(name, args)];
    while (all.at(-1).next_cursor) all.push(await this.call(name, { ...args, cursor: all.at(-1).next_cursor }));
    return all;
  }

  /** Runs a job to its end, and returns its status. */
  async finish(job) {
    let status = await this.call("job_start", { ...job, wait_ms: 30_000 });
    while (!status.ended_at) status = await this.attempt("job_status", { job_id: status.job_id, wait_ms: 30_000 });
    return status;
  }
}

import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";

/**
 * Begins a request on a connection of its own. Unlike `fetch`, it can be left half sent,
 * and gives a refusal that comes before the body has gone.
 * @returns {{outgoing: import("node:http").ClientRequest, answer: Promise<{status: number, headers: object, text: string}>}}
 */
export function begin(url, { method = "POST", token, headers } = {}) {
  const all = { "Content-Type": "application/json", Connection: "keep-alive", ...(token && { Authorization: `Bearer ${token}` }), ...headers };
  const outgoing = request(url, { method, headers: all, agent: false }).on("error", () => {});
  const answer = once(outgoing, "response").then(async ([response]) => {
    const text = Buffer.concat(await response.toArray()).toString();
    outgoing.destroy();
    return { status: response.statusCode, headers: response.headers, text };
  });
  answer.catch(() => {}); // A row need not wait for what it has left open.
  return { outgoing, answer };
}

/** @param {{method?: string, token?: string, headers?: object, body?: string | Buffer}} [options] */
export function send(url, options = {}) {
  const { outgoing, answer } = begin(url, options);
  outgoing.end(options.body);
  return answer;
}

/** Returns the body's JSON, if there is a body. */
export function assertAccepted({ status, text }) {
  assert.ok(status < 300, `${status}: ${text.slice(0, 300)}`);
  return text && JSON.parse(text);
}

export function assertRefused({ status, text }, expected, words) {
  assert.equal(status, expected, `${status}: ${text.slice(0, 300)}`);
  assert.match(text, words);
}

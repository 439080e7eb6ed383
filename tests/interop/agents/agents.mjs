// Real clients, each behind what differs between them: its settings, and the API of its model.
import { codex } from "./codex.mjs";
import { gemini } from "./gemini.mjs";
import { opencode } from "./opencode.mjs";

/**
 * @typedef {object} Agent
 * @property {string} name As `client-config` takes it.
 * @property {string[]} command A headless run, whose program is in `node_modules`.
 * @property {string[]} headless What `client-config` must say that such a run needs. `setUp` adds no more.
 * @property {(entry: string, modelUrl: string) => {files: Record<string, string>, env: object}} setUp Files go in the home folder.
 * @property {(request: object) => string[]} toolsIn Which of ours a request offers, by our names.
 * @property {(call: Call, id: string) => object[]} calling The events with which the model makes a call.
 * @property {(text: string) => object[]} saying Those with which it ends its turn.
 * @property {(request: object) => Result} lastResultIn
 */

/** @typedef {{tool: string, args: object}} Call */
/** @typedef {{text: string, images: string[]}} Result What the model is given. An image is a data URL. */

/** @type {Agent[]} */
export const agents = [codex, gemini, opencode];

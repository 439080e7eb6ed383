// Requests to the server, and the token that they carry. It stays in this tab, and in those that it opens.
const quickMs = 5000;
const slowMs = 30_000;
const undoMs = 16 * 60_000;
const longestToken = 512;

/** Tells of a sign-in or a sign-out, with a `detail` that says why. */
export const session = new EventTarget();
const otherTabs = new BroadcastChannel("bulkhead-console");

export const isSignedIn = () => sessionStorage.getItem("token") !== null;

/**
 * @param {string | null} token
 * @param {string} [detail]
 */
function setToken(token, detail = "") {
  if (token === null) sessionStorage.removeItem("token");
  else sessionStorage.setItem("token", token);
  session.dispatchEvent(new CustomEvent("change", { detail }));
}

/**
 * @param {string} path
 * @param {{method?: string, body?: object, token?: string | null, patienceMs?: number}} [how]
 * @returns {Promise<any>}
 */
async function request(path, { method, body, token = sessionStorage.getItem("token"), patienceMs = slowMs } = {}) {
  let response;
  let reply;
  try {
    const headers = { Authorization: `Bearer ${token}`, Accept: "application/json" };
    response = await fetch(`/console/${path}`, { method: method ?? (body ? "POST" : "GET"), headers, body: JSON.stringify(body), signal: AbortSignal.timeout(patienceMs) });
    reply = await response.json();
  } catch {
    throw new Error("The server does not answer.");
  }
  if (response.status === 401) {
    const isOwn = isOwnChallenge(response);
    const cause = isOwn ? "This link has been used, or its console has stopped." : "That is not a valid admin token.";
    if (token === sessionStorage.getItem("token") && token !== null) setToken(null, isOwn ? "The console has been restarted." : "The token is no longer valid.");
    throw new Error(cause);
  }
  if (reply.error) throw new Error(reply.error.message);
  return reply;
}

/** @param {Response} response */
const isOwnChallenge = (response) => response.headers.get("WWW-Authenticate")?.includes("bulkhead-own") ?? false;

/** Whether this is one person's console, which takes a key and no token. */
export const isOwnConsole = async () => isOwnChallenge(await fetch("/console/state"));

/**
 * @param {string} [tenant] Its actors are wanted too.
 * @returns {Promise<ServerState>}
 */
export const readState = (tenant = "") => request(`state?tenant=${encodeURIComponent(tenant)}`, { patienceMs: quickMs });

/**
 * @template {keyof Answers} Topic
 * @param {Topic} topic
 * @param {object} [given]
 * @returns {Promise<Answers[Topic]>}
 */
export const ask = (topic, given = {}) => request(`api/${topic}`, { body: given, patienceMs: topic === "log" ? quickMs : slowMs });

/**
 * @param {string} workspace
 * @param {"job_cancel" | "job_output" | "fs_changes" | "fs_undo"} tool
 * @param {object} given
 * @returns {Promise<{text: string, fields: any}>}
 */
export async function callTool(workspace, tool, given) {
  const { result } = await request("api/call", { body: { workspace, tool, arguments: given }, patienceMs: tool === "fs_undo" ? undoMs : slowMs });
  if (result.isError) throw new Error(result.structuredContent?.error?.message ?? result.content[0].text);
  return { text: result.content[0].text, fields: result.structuredContent };
}

/** @param {string} typed It is kept only once the server has taken it. */
export async function signIn(typed) {
  const token = typed.trim();
  if (token.length > longestToken || /[^!-~]/.test(token)) throw new Error("That is not a valid admin token.");
  await request("state", { token, patienceMs: quickMs });
  setToken(token);
}

/** @param {string} key */
export async function signInWithKey(key) {
  setToken((await request("session", { method: "POST", token: encodeURIComponent(key).slice(0, longestToken) })).token);
}

/** @param {boolean} isPersonal */
export function signOut(isPersonal) {
  if (isPersonal) request("session", { method: "DELETE" }).catch(() => {});
  otherTabs.postMessage({ hasLeft: true });
  setToken(null);
}

otherTabs.onmessage = (/** @type {MessageEvent} */ { data }) => {
  if (data.wantsToken && isSignedIn()) otherTabs.postMessage({ token: sessionStorage.getItem("token") });
  if (data.token && !isSignedIn()) setToken(data.token);
  if (data.hasLeft && isSignedIn()) setToken(null);
};
if (!isSignedIn()) otherTabs.postMessage({ wantsToken: true });

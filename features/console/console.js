// Whatever comes from the server enters the page as a text node, never as markup.
const refreshMs = 1000;
const shownTenants = 50;
const keptOutput = 200_000;
const errorLayers = ["request", "budget", "work", "runtime", "connection"];
const latencyLayers = { request: "request: the whole call", budget: "budget: waiting for a slot", work: "work: running" };

/** @param {string} id */
const byId = (id) => document.getElementById(id);

/**
 * @param {string} tag With its classes, as in "td.number".
 * @param {...(Node | string | number)} children
 */
function element(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

/**
 * @param {string} name
 * @param {Record<string, string | number>} attributes
 * @param {string} [text]
 */
function shape(name, attributes, text = "") {
  const made = document.createElementNS(byId("latency").namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(text);
  return made;
}

/**
 * Leaves alone what has not changed, so that a click or a selection outlasts a refresh.
 * @param {Element} parent
 * @param {Element[]} children
 */
function update(parent, children) {
  children.forEach((child, index) => {
    const old = parent.children[index];
    if (!old) parent.append(child);
    else if (old.isEqualNode(child)) return;
    else if (old.tagName === "TR") update(old, [...child.children]);
    else old.replaceWith(child);
    if (old?.tagName === "TR") old.className = child.className;
  });
  while (parent.children.length > children.length) parent.lastElementChild.remove();
}

/**
 * @param {string} id
 * @param {Element[]} rows
 * @param {string} ifEmpty
 */
function fillTable(id, rows, ifEmpty) {
  const nothing = element("td.quiet", ifEmpty);
  nothing.colSpan = byId(id).previousElementSibling.rows[0].cells.length;
  update(byId(id), rows.length ? rows : [element("tr", nothing)]);
}

/** @param {number} ms */
function duration(ms) {
  const units = [[86_400_000, "d"], [3_600_000, "h"], [60_000, "min"], [1000, "s"]];
  const [size, name] = units.find(([least]) => ms >= least) ?? [1, "ms"];
  return `${Number((ms / size).toFixed(size === 1 || ms / size >= 10 ? Number(ms < 1) : 1))} ${name}`;
}

/** @param {number} count */
function bytes(count) {
  const power = Math.min(Math.floor(Math.log2(Math.max(count, 1)) / 10), 4);
  return `${Number((count / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

/**
 * @param {string} path
 * @param {object} [body]
 */
async function ask(path, body) {
  const headers = { Authorization: `Bearer ${sessionStorage.token}` };
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
  if (response.status === 401) signOut("That is not a valid admin token.");
  const reply = await response.json();
  if (reply.error || reply.result?.isError) throw new Error(reply.error?.message ?? reply.result.content[0].text);
  return reply.result?.structuredContent ?? reply;
}

// The plots.

/**
 * Draws the grid. Returns it, and where in it a slice's age and a fraction of the height are.
 * @param {SVGElement} plot
 * @param {{length: number, slice_ms: number}} history
 * @param {string[]} labels From the bottom up.
 */
function frame(plot, history, labels) {
  const [left, right, top, bottom] = [48, plot.clientWidth - 6, 8, plot.clientHeight - 22];
  const x = (age) => right - ((right - left) * age) / history.length;
  const y = (fraction) => bottom - (bottom - top) * fraction;
  const grid = labels.flatMap((label, index) => {
    const level = y(index / (labels.length - 1));
    return [
      shape("line", { x1: left, x2: right, y1: level, y2: level }),
      shape("text", { x: left - 6, y: level + 4, "text-anchor": "end" }, label),
    ];
  });
  const span = history.length * history.slice_ms;
  for (const [part, anchor] of [[1, "start"], [0.5, "middle"], [0, "end"]]) {
    const label = part ? `${duration(span * part)} ago` : "now";
    grid.push(shape("text", { x: x(history.length * part), y: bottom + 15, "text-anchor": anchor }, label));
  }
  return { grid, x, y };
}

/** @param {object} history */
function drawLatency(history) {
  const highest = Math.max(10, ...history.slices.map((slice) => slice.latency_ms.request.p99));
  const decades = Math.ceil(Math.log10(highest)) + 1;
  const labels = Array.from({ length: decades + 1 }, (_, power) => duration(10 ** (power - 1)));
  const { grid, x, y } = frame(byId("latency"), history, labels);
  const lines = Object.keys(latencyLayers).reverse().flatMap((layer) =>
    ["p50", "p99"].map((rank) => {
      const slices = history.slices.filter((slice) => slice.latency_ms[layer]);
      const steps = slices.map(({ age, latency_ms }, index) => {
        const height = y(Math.max(0, Math.log10(latency_ms[layer][rank]) + 1) / decades);
        return `${slices[index - 1]?.age === age + 1 ? "L" : "M"}${x(age + 0.5)},${height}h0`;
      });
      return shape("path", { class: `${layer} ${rank}`, d: steps.join("") });
    }),
  );
  update(byId("latency"), [...grid, ...lines]);
}

/** @param {object} history */
function drawErrors(history) {
  const most = Math.max(4, ...history.slices.map((slice) => sum(Object.values(slice.errors))));
  const ceiling = 2 * Math.ceil(most / 2);
  const { grid, x, y } = frame(byId("errors"), history, ["0", `${ceiling / 2}`, `${ceiling}`]);
  const bars = history.slices.flatMap(({ age, errors }) => {
    let below = 0;
    return errorLayers.filter((layer) => errors[layer] > 0).map((layer) => {
      const base = y(below / ceiling);
      const top = y((below += errors[layer]) / ceiling);
      return shape("rect", { class: layer, x: x(age + 1), y: top, width: Math.max(x(0) - x(1) - 1, 1), height: base - top });
    });
  });
  update(byId("errors"), [...grid, ...bars]);
  const totalOf = (layer) => sum(history.slices.map((slice) => slice.errors[layer]));
  update(byId("errors-legend"), errorLayers.map((layer) => element(`span.${layer}`, `${layer} ${totalOf(layer)}`)));
}

/** Shows less than the whole history while the host is younger than that. */
function drawHistory({ history, uptime_ms }) {
  const minute = 60_000 / history.slice_ms;
  const shown = { ...history, length: Math.min(history.length, minute * Math.ceil(uptime_ms / 60_000 + 0.1)) };
  drawLatency(shown);
  drawErrors(shown);
}

// The tenants and their actors.

/**
 * @param {number} used
 * @param {number} max
 * @param {string} text
 */
function budgetCell(used, max, text) {
  const fill = element("span");
  fill.style.width = `${Math.min(100, (100 * used) / max)}%`;
  return element("td", element(used >= max ? "span.bar.full" : "span.bar", fill), text);
}

/** @param {[string, object]} entry */
function tenantRow([name, { calls, jobs, log_bytes, ...tenant }]) {
  const errors = element("td.number", sum(Object.values(tenant.errors)));
  errors.title = Object.entries(tenant.errors).map(([kind, count]) => `${kind}: ${count}`).join("\n");
  const rate = Math.round(callRates.get(name) ?? 0);
  return element(
    "tr",
    element("td", name),
    budgetCell(calls.running, calls.max, `${calls.running} of ${calls.max}${calls.waiting ? `, ${calls.waiting} waiting` : ""}`),
    budgetCell(jobs.running, jobs.max, `${jobs.running} of ${jobs.max}${jobs.queued ? `, ${jobs.queued} queued` : ""}`),
    budgetCell(log_bytes.used, log_bytes.max, `${bytes(log_bytes.used)} of ${bytes(log_bytes.max)}`),
    element("td.number", tenant.max_calls_per_second ? `${rate} of ${tenant.max_calls_per_second}` : rate),
    element("td.number", tenant.sessions),
    element("td.number", tenant.calls_ended),
    errors,
  );
}

/** @param {[string, string]} entry */
function troubleRow([name, cause]) {
  const said = element("td.bad", cause);
  said.colSpan = 7;
  return element("tr", element("td.bad", name), said);
}

/**
 * @param {string} name
 * @param {string} note
 * @param {Element[]} [children]
 */
function branch(name, note, children = []) {
  return element("li", name, element("span.quiet", ` ${note}`), children.length ? element("ul", ...children) : "");
}

/** @param {number} count */
const restartNote = (count) => (count ? `(${count} ${count === 1 ? "restart" : "restarts"})` : "");

/** @param {[string, object]} entry */
function tenantBranch([name, { actors, restarts }]) {
  const leaves = (kind) => {
    const { count = 0, labels = [] } = actors[kind] ?? {};
    const rest = count > labels.length ? [branch("", `and ${count - labels.length} more`)] : [];
    return [...labels.map((label) => branch(kind, label)), ...rest];
  };
  const sessions = actors.session ? [branch("session", `× ${actors.session.count}`, leaves("call"))] : [];
  const budget = actors.budget ? [branch("budget", "", [...sessions, ...leaves("job"), ...leaves("upstream")])] : [];
  return branch(`tenant ${name}`, actors.tenant ? restartNote(restarts) : "(down)", budget);
}

function drawTenants() {
  const wanted = byId("filter").value.trim().toLowerCase();
  const matches = (name) => name.toLowerCase().includes(wanted);
  const load = ([, { calls, jobs }]) => calls.running + calls.waiting + jobs.running;
  const all = Object.entries(latest.tenants);
  const busiest = all.filter(([name]) => matches(name)).sort((a, b) => load(b) - load(a));
  const shown = busiest.slice(0, shownTenants).sort(([a], [b]) => a.localeCompare(b));
  byId("tenant-count").textContent = shown.length < all.length ? `${shown.length} of ${all.length}` : "";
  const troubled = Object.entries(latest.troubles).filter(([name]) => matches(name));
  update(byId("tenants"), [...troubled.slice(0, shownTenants).map(troubleRow), ...shown.map(tenantRow)]);
  const store = branch("store", latest.actors.store ? restartNote(latest.restarts) : "(down)");
  update(byId("tree"), [branch("supervisor", "", [store, ...shown.map(tenantBranch)])]);
  fillTable("jobs", latest.jobs.filter((job) => matches(job.tenant)).map(jobRow), "No jobs.");
}

// The jobs.

/** @param {object} job */
function jobRow(job) {
  const button = (action) => {
    const made = element("button", action);
    Object.assign(made.dataset, { action, tenant: job.tenant, id: job.job_id });
    return made;
  };
  const command = element("td.command", job.name ? `${job.name}: ${job.command}` : job.command);
  command.title = job.command;
  const isLive = !job.ended_at || job.processes_left > 0;
  const ending = job.limit ?? job.signal ?? (job.exit_code ? `exit ${job.exit_code}` : "");
  return element(
    job.job_id === followed?.id ? "tr.chosen" : "tr",
    element("td", job.tenant),
    element("td", element(`span.pill.${job.state}`, job.state), element("small", ` ${ending}`)),
    command,
    element("td.number", job.duration_ms === undefined ? "" : duration(job.duration_ms)),
    element("td.number", isLive ? button("Cancel") : "", button("Output")),
  );
}

/** @param {{tenant: string, id: string}} job */
async function follow(job) {
  followed = job;
  const output = byId("output");
  output.textContent = "";
  byId("job-title").textContent = `${job.id} of ${job.tenant}`;
  byId("job").hidden = false;
  for (let page = { next_offset: -65_536 }; !page.eof; ) {
    // A job that prints faster than anybody reads is followed at its end.
    const offset = page.total_bytes - page.next_offset > keptOutput ? -65_536 : page.next_offset;
    const wanted = { job_id: job.id, offset, limit: 65_536 };
    page = await ask("/console/job", { tenant: job.tenant, tool: "job_output", arguments: wanted });
    if (followed !== job) return;
    const isAtEnd = output.scrollTop + output.clientHeight >= output.scrollHeight - 8;
    if (page.text) output.textContent = (output.textContent + page.text).slice(-keptOutput);
    if (isAtEnd) output.scrollTop = output.scrollHeight;
    await new Promise((resolve) => setTimeout(resolve, page.text ? 100 : refreshMs / 2));
  }
}

/** @param {MouseEvent} event */
async function actOnJob({ target }) {
  const { action, tenant, id } = target.dataset;
  try {
    if (action === "Output") await follow({ tenant, id });
    if (action === "Cancel" && confirm(`End ${id} of ${tenant} and all its processes?`)) {
      await ask("/console/job", { tenant, tool: "job_cancel", arguments: { job_id: id } });
    }
  } catch (error) {
    byId("job").hidden = false;
    byId("job-title").textContent = `${id} of ${tenant}: ${error.message}`;
  }
}

// The catalog and the audit trail.

/** @param {{mode: string, revisions: object[], audit: object[]}} catalog */
function drawCatalog({ mode, revisions, audit }) {
  const pill = (word) => element("td", element(`span.pill.${word}`, word));
  const cells = (...texts) => texts.map((text) => element("td", text));
  const long = (text) => Object.assign(element("td.command", text), { title: text });
  const revisionRow = ({ name, version, revision_id, state, health, reason }) =>
    element("tr", ...cells(name, version, revision_id), pill(state), pill(health.state), long(state === "enabled" ? (health.cause ?? reason) : reason));
  const eventRow = ({ sequence, at, who, what, target, details, outcome, why }) =>
    element("tr", element("td.number", sequence), ...cells(at.slice(0, 19).replace("T", " "), who, what, (details.name ?? target).slice(0, 32)), pill(outcome), long(why));
  byId("catalog-mode").textContent = mode;
  fillTable("catalog", revisions.toReversed().map(revisionRow), "No outside servers.");
  fillTable("audit", audit.toReversed().map(eventRow), "No events.");
}

// The page.

/** @type {object | undefined} The last state that the host sent. */
let latest;
/** @type {{tenant: string, id: string} | undefined} */
let followed;
/** @type {Map<string, number>} Calls a second, between the last two states. */
let callRates = new Map();

/**
 * @param {string} text
 * @param {boolean} isGood
 */
function showStatus(text, isGood) {
  Object.assign(byId("status"), { textContent: text, className: `pill ${isGood ? "good" : "bad"}`, hidden: false });
}

/** @param {object} state */
function draw(state) {
  const seconds = (state.uptime_ms - latest?.uptime_ms) / 1000;
  const tenants = Object.entries(state.tenants);
  const gained = ([name, { calls_ended }]) => calls_ended - (latest.tenants[name]?.calls_ended ?? 0);
  callRates = new Map(seconds > 0 ? tenants.map((each) => [each[0], Math.max(gained(each), 0) / seconds]) : []);
  latest = state;
  showSignedIn(true);
  const trouble = (state.draining && "draining") || (!state.store_answers && "the job store is failing");
  showStatus(trouble || "ready", !trouble);
  byId("about").textContent = `${state.version}, up ${duration(state.uptime_ms)}`;
  const total = (name, value, note) =>
    element("div.card", element("div.quiet", name), element("strong", value), element("span.quiet", ` ${note}`));
  const jobs = (kind) => sum(tenants.map(([, tenant]) => tenant.jobs[kind]));
  update(byId("totals"), [
    total("Tenants", tenants.length, ""),
    total("Calls at once", state.calls.running, `of ${state.calls.max}`),
    total("Jobs running", jobs("running"), jobs("queued") ? `and ${jobs("queued")} queued` : ""),
    total("Sessions", state.sessions.used, `of ${state.sessions.max}`),
    total("Connections", state.connections.used, `of ${state.connections.max}`),
    total("Actors", sum(Object.values(state.actors)), ""),
  ]);
  drawHistory(state);
  drawTenants();
}

/** @param {boolean} isIn */
function showSignedIn(isIn) {
  byId("sign-in").hidden = isIn;
  for (const id of ["console", "sign-out", "status", "about"]) byId(id).hidden = !isIn;
}

/** @param {string} reason */
function signOut(reason) {
  delete sessionStorage.token;
  followed = undefined;
  byId("job").hidden = true;
  byId("sign-in-error").textContent = reason;
  showSignedIn(false);
}

async function refresh() {
  if (!sessionStorage.token || document.hidden) return;
  try {
    const state = await ask("/console/state");
    if (sessionStorage.token) draw(state);
    drawCatalog(await ask("/console/catalog"));
  } catch {
    if (sessionStorage.token) showStatus("the host does not answer", false);
  }
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.token = byId("token").value.replace(/[^!-~]/g, "") || "none";
  byId("token").value = "";
  refresh();
});
byId("sign-out").addEventListener("click", () => signOut(""));
byId("filter").addEventListener("input", drawTenants);
byId("jobs").addEventListener("click", actOnJob);
update(byId("latency-legend"), Object.entries(latencyLayers).map(([layer, text]) => element(`span.${layer}`, text)));
if (!sessionStorage.token) signOut("");
for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, refreshMs));
}

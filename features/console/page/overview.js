// A host as a whole.
import { a, canvas, div, group, h, h1, h2, li, section, span, strong, ul } from "./tags.js";
import { count, duration, exact } from "./text.js";
import { layers } from "./workspaces.js";

/** @type {[Layer, string][]} */
const timedLayers = [["request", "the whole call"], ["budget", "waiting for a slot"], ["work", "running"]];

/** @param {string} name */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/**
 * @typedef {import("chart.js").ChartDataset<"line" | "bar", (number | null)[]>} Series
 * @param {{kind: "line" | "bar", title: string, labels: string[], datasets: Series[]}} props
 */
function Plot({ kind, title, labels, datasets }) {
  const surface = React.useRef(/** @type {HTMLCanvasElement | null} */ (null));
  const chart = React.useRef(/** @type {import("chart.js").Chart<"line" | "bar", (number | null)[]> | null} */ (null));
  React.useEffect(() => {
    if (!surface.current) return;
    chart.current = new Chart(surface.current, { type: kind, data: { datasets: [] } });
    return () => chart.current?.destroy();
  }, []);
  React.useEffect(() => {
    if (!chart.current) return;
    const axis = { stacked: kind === "bar", grid: { color: colour("line") } };
    const color = colour("quiet");
    const y = kind === "bar"
      ? { ...axis, suggestedMax: 4, ticks: { color, precision: 0 } }
      : { ...axis, type: /** @type {const} */ ("logarithmic"), suggestedMin: 0.1, suggestedMax: 10, ticks: { color, callback: (/** @type {number | string} */ ms) => (Number(ms) >= 0.1 && Number.isInteger(Math.log10(Number(ms))) ? duration(Number(ms)) : null) } };
    chart.current.data = { labels, datasets };
    chart.current.options = {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      plugins: { legend: { display: false } },
      scales: { x: { ...axis, ticks: { color, maxTicksLimit: 5, maxRotation: 0 } }, y },
    };
    chart.current.update();
  });
  return div({ className: "plot" }, canvas({ ref: surface, role: "img", "aria-label": title }));
}

/** Shows less than the whole history while the host is younger than that. @param {HostState} state */
function plots({ history, uptime_ms }) {
  const length = Math.min(history.length, (60_000 / history.slice_ms) * Math.ceil(uptime_ms / 60_000 + 0.1));
  const ages = Array.from({ length }, (_, index) => length - 1 - index);
  const slices = ages.map((age) => history.slices.find((each) => each.age === age));
  const labels = ages.map((age) => (age ? `${duration(age * history.slice_ms)} ago` : "now"));
  const times = timedLayers.flatMap(([layer]) =>
    /** @type {const} */ (["p99", "p50"]).map((rank) => ({
      label: `${layer} ${rank}, in ms`,
      data: slices.map((each) => each?.latency_ms[layer]?.[rank] ?? null),
      borderColor: colour(layer),
      backgroundColor: colour(layer),
      ...(rank === "p99" ? { borderWidth: 2, pointRadius: 2 } : { borderWidth: 1, pointRadius: 0, borderDash: [3, 3] }),
    })),
  );
  const errors = layers.map((layer) => ({ label: layer, data: slices.map((each) => each?.errors[layer] ?? 0), backgroundColor: colour(layer) }));
  const legend = (/** @type {[string, string][]} */ entries) => ul({ className: "legend" }, entries.map(([layer, text]) => li({ key: layer, className: layer }, `${layer}: ${text}`)));
  return div(
    { className: "halves" },
    section({ className: "card" }, h2("Latency by layer ", span({ className: "quiet" }, "p99, and p50 dashed")), h(Plot, { kind: "line", title: "Latency by layer", labels, datasets: times }), legend(timedLayers)),
    section(
      { className: "card" },
      h2("Errors by layer ", span({ className: "quiet" }, `in each ${duration(history.slice_ms)}`)),
      h(Plot, { kind: "bar", title: "Errors by layer", labels, datasets: errors }),
      legend(errors.map(({ label, data }) => [label, `${data.reduce((total, each) => total + each)}`])),
    ),
  );
}

/** @param {{state: HostState}} props */
export function Overview({ state }) {
  const total = (/** @type {string} */ name, /** @type {number} */ value, /** @type {string} */ note = "") =>
    div({ className: "card" }, div({ className: "quiet" }, name), strong(value.toLocaleString()), span({ className: "quiet" }, ` ${note}`));
  const troubles = Object.entries(state.troubles);
  return group(
    h1("Overview"),
    div(
      { className: "totals" },
      total("Tenants", state.tenant_count, `(${state.actors.tenant ?? 0} awake)`),
      total("Calls at once", state.calls.running, `of ${state.calls.max}`),
      total("Live jobs", state.actors.job ?? 0),
      total("Sessions", state.sessions.used, `of ${state.sessions.max.toLocaleString()}`),
      total("Connections", state.connections.used, `of ${state.connections.max.toLocaleString()}`),
      total("Actors", Object.values(state.actors).reduce((all, each) => all + each, 0), state.restarts ? `(${count(state.restarts, "restart")})` : ""),
    ),
    plots(state),
    troubles.length > 0 &&
      section({ className: "card" }, h2(`${count(troubles.length, "tenant")} in trouble`), ul(troubles.slice(0, 20).map(([name, cause]) => li({ key: name, className: "bad" }, a({ href: `#/workspace/${name}` }, name), ": ", exact(cause))))),
  );
}

// The list of a host's tenants, and that of a person's workspaces.
import { useRoute } from "./hooks.js";
import { Filter, pagedList } from "./parts.js";
import { ask } from "./server.js";
import { a, button, div, group, h, h1, span, table, tbody, td, th, thead, tr } from "./tags.js";
import { bytes, count, duration, exact, pill } from "./text.js";

/** @type {Layer[]} */
export const layers = ["request", "budget", "work", "runtime", "connection"];

/** @param {Load} load */
export const loadOf = ({ running, waiting, queued, max }) => `${running} of ${max}${waiting ? `, ${waiting} waiting` : ""}${queued ? `, ${queued} queued` : ""}`;

/** @type {[sort: string, title: string, cell: (tenant: Workspace) => React.ReactNode][]} */
const useColumns = [
  ["calls", "Calls at once", (tenant) => loadOf(tenant.calls)],
  ["jobs", "Jobs", (tenant) => loadOf(tenant.jobs)],
  ["calls_ended", "Calls", (tenant) => tenant.calls_ended.toLocaleString()],
  ["cpu_ms", "CPU", (tenant) => duration(tenant.cpu_ms)],
  ["peak_memory_bytes", "Peak memory", (tenant) => bytes(tenant.peak_memory_bytes)],
  ["log_bytes", "Job logs", (tenant) => bytes(tenant.log_bytes)],
];

/** @param {Workspace} tenant */
function tenantRow(tenant) {
  const name = th({ scope: "row" }, a({ href: `#/workspace/${tenant.name}` }, tenant.name));
  if (tenant.trouble) return tr(name, td({ className: "bad wraps", colSpan: useColumns.length + layers.length }, exact(tenant.trouble)));
  const errors = layers.map((layer) => td({ key: layer, className: tenant.errors[layer] ? "bad" : "quiet" }, tenant.errors[layer].toLocaleString()));
  return tr(name, useColumns.map(([key, , cell]) => td({ key }, cell(tenant))), errors);
}

export function Tenants() {
  const { filters, setFilters } = useRoute();
  const { sort = "name", reversed, text } = filters;
  // The list is made anew for each order, so the heading takes the focus back.
  const [hasSorted, setHasSorted] = React.useState(false);
  const heading = (/** @type {string} */ key, /** @type {string} */ title) => {
    const order = (key === "name") === !reversed ? "ascending" : "descending";
    const onClick = () => {
      setHasSorted(true);
      setFilters({ sort: key, reversed: key === sort && !reversed ? "true" : "" });
    };
    return th({ key, scope: "col", "aria-sort": key === sort ? order : undefined }, button({ onClick, autoFocus: hasSorted && key === sort }, title));
  };
  const head = thead(
    tr(td(), th({ colSpan: useColumns.length, scope: "colgroup" }, "Use"), th({ colSpan: layers.length, scope: "colgroup" }, "Errors by layer")),
    tr(heading("name", "Tenant"), useColumns.map(([key, title]) => heading(key, title)), layers.map((layer) => heading(layer, layer))),
  );
  return group(
    h1("Tenants"),
    div({ className: "bar", onFocus: () => setHasSorted(false) }, h(Filter, { name: "text", title: "Name" })),
    pagedList({ sort, reversed, text: text?.trim() }, (given) => ask("workspaces", given), {
      keyOf: (tenant) => tenant.name,
      row: tenantRow,
      frame: (rows) => div({ className: "card scrolls", tabIndex: 0, role: "group", "aria-label": "Tenants" }, table(head, tbody(rows))),
      empty: text ? "No tenant matches." : "No tenants.",
    }),
  );
}

export function Workspaces() {
  const { text } = useRoute().filters;
  const row = (/** @type {Workspace} */ { name, root, trouble, jobs, waiting }) =>
    div(
      { className: "row-head" },
      div(
        a({ href: `#/workspace/${name}` }, exact(root)),
        jobs.running > 0 && pill(`${count(jobs.running, "job")} running`, "busy"),
        Boolean(waiting) && a({ href: `#/workspace/${name}/permissions` }, `${waiting} waiting for your yes`),
        span({ className: "bad" }, trouble),
      ),
    );
  return group(
    h1("Workspaces"),
    div({ className: "bar" }, h(Filter, { name: "text", title: "Folder" })),
    pagedList({ text }, (given) => ask("workspaces", given), {
      keyOf: (each) => each.name,
      row,
      empty: text ? "No workspace matches." : "There are none yet. A folder appears here once an agent has worked in it.",
    }),
  );
}

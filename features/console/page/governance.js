// The catalog of outside servers, and the audit trail. Only the command line changes the catalog.
import { useAnswer, useRoute } from "./hooks.js";
import { facts, Filter, pagedList, problem, SteadyList } from "./parts.js";
import { ask } from "./server.js";
import { code, details, div, group, h, h1, li, span, strong, summary, ul } from "./tags.js";
import { exact, moment, pill } from "./text.js";

/** @param {unknown} value */
const shown = (value) => exact(typeof value === "string" ? value : JSON.stringify(value));

/** @param {Revision} revision */
function revisionRow({ name, version, revision_id, state, reason, health, finding_details, differences }) {
  const side = (/** @type {string} */ kind, /** @type {string} */ sign, /** @type {unknown} */ value) => value !== undefined && div({ className: kind }, sign, shown(value));
  return group(
    div({ className: "row-head" }, div(pill(state), strong(name), exact(version), code(revision_id), state === "enabled" && pill(health.state))),
    facts({
      Reason: exact(reason),
      Findings: finding_details.length > 0 && ul(finding_details.map(({ finding, detail }, index) => li({ key: index }, span({ className: "bad" }, `${finding}: `), exact(detail)))),
      "It now lists": differences && ul(differences.map(({ item, path, change, before, after }, index) => li({ key: index }, exact(`${item} ${path}`), `: ${change}`, side("removed", "- ", before), side("added", "+ ", after)))),
      Health: (state === "enabled" || state === "quarantined") && health.cause && exact(health.cause),
    }),
  );
}

export function Catalog() {
  const { data, error } = useAnswer(() => ask("catalog"), null);
  return group(
    h1("Outside servers"),
    !data && problem(error),
    data && h(/** @type {typeof SteadyList<Revision>} */ (SteadyList), {
      items: data.revisions.toReversed(),
      keyOf: (each) => each.revision_id,
      row: revisionRow,
      note: data.mode === "catalog_only" && "Execution is switched off, so none of them runs.",
      empty: "There are none. `bulkhead mcp add` adds one.",
    }),
  );
}

/** The chain says that a change was done, whereas people want to know what it came to. @param {AuditEvent} event */
function outcomeOf({ what, outcome, details: about }) {
  if (outcome !== "done") return outcome;
  return about.state === "quarantined" || about.state === "blocked" ? about.state : what.endsWith("_refuse") ? "refused" : outcome;
}

/** @param {AuditEvent} event */
function eventRow(event) {
  const { sequence, at, who, what, target, why, details: about } = event;
  const named = [about.name, about.tenant, target].filter(Boolean).join(" ");
  return group(
    div({ className: "row-head" }, div(pill(outcomeOf(event)), strong(exact(what)), exact(named), span("by ", exact(who)), span({ className: "quiet" }, `#${sequence}, `, moment(at)))),
    why && div(exact(why)),
    Object.keys(about).length > 0 && details(summary("Details"), facts(Object.fromEntries(Object.entries(about).map(([name, value]) => [name, shown(value)])))),
  );
}

export function Audit() {
  const { text } = useRoute().filters;
  return group(
    h1("Audit trail"),
    div({ className: "bar" }, h(Filter, { name: "text", title: "Who, what, target or outcome" })),
    pagedList({ text: text?.trim() }, (given) => ask("audit", given), { keyOf: (event) => event.sequence, row: eventRow, empty: text ? "No event matches." : "No events." }),
  );
}

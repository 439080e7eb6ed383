// What agents have done in one workspace, newest first.
import { ChangeDetails, textBox, UndoButton } from "./changes.js";
import { useAnswer } from "./hooks.js";
import { JobSummary } from "./jobs.js";
import { facts, pagedList, problem, reachFacts } from "./parts.js";
import { ask } from "./server.js";
import { a, code, details, div, group, h, span, summary } from "./tags.js";
import { Command, count, endingOf, listed, moment, pill, spelledOut } from "./text.js";

/** @param {Change} change */
const subjectOf = ({ source, subject }) => (source === "command" ? subject : source === "fs_undo" ? `An undo of ${subject}` : source);

/** @param {Change} change */
function effectOf(change) {
  const counts = /** @type {const} */ (["created", "modified", "deleted"]).filter((kind) => change[kind] > 0).map((kind) => span({ key: kind, className: kind }, `${change[kind].toLocaleString()} ${kind} `));
  return span(counts, listed(change.paths), change.more_paths > 0 && ` and ${change.more_paths.toLocaleString()} more`);
}

/** @param {{signal?: string, exit_code?: number, refusals?: number}} call */
const troublesOf = (call) => group(Boolean(call.signal || call.exit_code) && pill(endingOf(call), "bad"), call.refusals ? pill(count(call.refusals, "refusal"), "bad") : null);

/** @param {{job: Job}} props */
function JobDetails({ job }) {
  const { workspace, job_id } = job;
  const { data, error } = useAnswer(() => ask("log", { workspace, job_id, limit: 8192 }), job_id, job.is_live ? 2000 : Infinity);
  const rest = data && data.offset > 0 && div({ className: "quiet" }, `Not shown: ${count(data.offset, "earlier byte")}. `, a({ href: `#/job/${workspace}/${job_id}` }, "Open the whole log"));
  return facts({ ...reachFacts(job), Output: data ? group(rest, data.total_bytes ? textBox("The job's output", spelledOut(data.text + data.partial)) : "none") : problem(error) });
}

/**
 * @param {string} at
 * @param {Incident} incident
 */
function incidentEntry(at, incident) {
  const { command, output, ran_outside, blocked } = incident;
  const place = ran_outside && pill("outside the sandbox", "busy");
  return group(
    div({ className: "row-head" }, div(pill(command ? "command" : "file tool"), place, span({ className: "quiet" }, moment(at)), troublesOf({ ...incident, refusals: blocked?.length }))),
    command && h(Command, { text: command, mayFold: true }),
    facts(reachFacts(incident)),
    output && details(summary("Output"), textBox("The command's output", spelledOut(output))),
  );
}

/** @param {{workspace: string, entry: TimelineEntry}} props */
function Entry({ workspace, entry: { at, job, change } }) {
  const [isOpen, setOpen] = React.useState(false);
  const kind = change?.is_open ? "running" : change?.source === "command" ? "command" : change?.source === "fs_undo" ? "undo" : "file tool";
  return group(
    job && h(JobSummary, { job }),
    !job && change && group(
      div({ className: "row-head" }, div(pill(kind), code(change.change_id), span({ className: "quiet" }, moment(at)), troublesOf(change))),
      h(Command, { text: subjectOf(change), mayFold: true }),
    ),
    change && div({ className: "row-head" }, effectOf(change), h(UndoButton, { workspace, id: change.change_id, subject: job?.command ?? subjectOf(change) })),
    details(
      { onToggle: (event) => setOpen(event.currentTarget.open) },
      summary(change ? "Output and diff" : "Output"),
      isOpen && job && h(JobDetails, { job }),
      isOpen && change && h(ChangeDetails, { key: `${change.is_open}`, workspace, id: change.change_id, isOfJob: Boolean(job) }),
    ),
  );
}

/** @param {{workspace: string}} props */
export function Timeline({ workspace }) {
  return pagedList({ workspace }, (given) => ask("timeline", given), {
    keyOf: (entry) => entry.id,
    row: (entry) => (entry.incident ? incidentEntry(entry.at, entry.incident) : h(Entry, { workspace, entry })),
    empty: "No jobs or changes are kept here. A short command that only reads leaves no entry.",
  });
}

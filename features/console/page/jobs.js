// Lists of jobs, and what every view says of one.
import { useRoute } from "./hooks.js";
import { Dialog, facts, Filter, IsPersonal, OpenDialog, pagedList } from "./parts.js";
import { ask, callTool } from "./server.js";
import { a, button, code, div, group, h, label, option, select, span, strong } from "./tags.js";
import { Command, count, duration, endingOf, exact, moment, pill } from "./text.js";

const states = ["running", "queued", "completed", "failed", "cancelled", "timed_out", "lost"];

/** @param {{job: Job}} props */
export function OwnerLink({ job }) {
  return a({ href: `#/workspace/${job.workspace}` }, exact(React.useContext(IsPersonal) ? job.root : job.workspace));
}

/** It stays once the job has ended, so that the focus has somewhere to be. @param {{job: Job}} props */
export function CancelButton({ job }) {
  const open = React.useContext(OpenDialog);
  const owner = React.useContext(IsPersonal) ? { Workspace: exact(job.root) } : { Tenant: job.workspace };
  const [wasLive] = React.useState(job.is_live);
  const act = async () => void (await callTool(job.workspace, "job_cancel", { job_id: job.job_id }));
  const question = h(
    Dialog,
    { title: "End this job and all its processes?", verb: "End the job", act },
    facts({ Job: code(job.job_id), Name: job.name && exact(job.name), ...owner }),
    h(Command, { text: job.command }),
  );
  return wasLive ? button({ className: "small", "aria-label": `Cancel ${job.job_id}`, "aria-disabled": !job.is_live, onClick: () => job.is_live && open(question) }, "Cancel") : null;
}

/** @param {{job: Job, namesOwner?: boolean}} props */
export function JobSummary({ job, namesOwner }) {
  const left = job.processes_left > 0 && `${count(job.processes_left, "leftover")} running`;
  const notes = [endingOf(job), job.duration_ms !== undefined && duration(job.duration_ms), left].filter(Boolean);
  return group(
    div(
      { className: "row-head" },
      div(
        pill(job.state),
        a({ href: `#/job/${job.workspace}/${job.job_id}` }, code(job.job_id)),
        job.name && strong(exact(job.name)),
        namesOwner && h(OwnerLink, { job }),
        span({ className: "quiet" }, moment(job.created_at)),
        span({ className: "quiet" }, notes.join(", ")),
        job.blocked && pill(count(job.blocked.length, "refusal"), "bad"),
      ),
      h(CancelButton, { job }),
    ),
    h(Command, { text: job.command, mayFold: true }),
    job.reason && div({ className: "bad" }, exact(job.reason)),
  );
}

/** @param {{workspace?: string}} props */
export function JobList({ workspace }) {
  const { filters, setFilters } = useRoute();
  const isPersonal = React.useContext(IsPersonal);
  const wanted = { workspace: workspace ?? filters.tenant?.trim(), state: filters.state, text: filters.text?.trim() };
  return group(
    div(
      { className: "bar" },
      !workspace && !isPersonal && h(Filter, { name: "tenant", title: "Tenant" }),
      label("State", select({ value: filters.state ?? "", onChange: (event) => setFilters({ state: event.target.value }) }, option({ value: "" }, "any"), states.map((each) => option({ key: each }, each)))),
      h(Filter, { name: "text", title: "Name, id or command" }),
    ),
    pagedList(wanted, (given) => ask("jobs", given), {
      keyOf: (job) => job.job_id,
      row: (job) => h(JobSummary, { job, namesOwner: !workspace }),
      empty: filters.state || filters.text ? "No job matches." : "No jobs.",
    }),
  );
}

// A job's own page.
import { ChangeDetails, UndoButton } from "./changes.js";
import { useAnswer } from "./hooks.js";
import { CancelButton, OwnerLink } from "./jobs.js";
import { Log } from "./log.js";
import { facts, IsPersonal, problem, reachFacts } from "./parts.js";
import { ask } from "./server.js";
import { code, div, group, h, h1, h2, mark, pre, section, span } from "./tags.js";
import { bytes, Command, duration, endingOf, exact, moment, pill, spelledOut } from "./text.js";

/**
 * @param {TerminalScreen} screen
 * @param {string} text
 * @param {number} row
 */
function screenRow({ cursor, highlights }, text, row) {
  if (cursor?.[0] === row) {
    const cells = [...text.padEnd(cursor[1] + 1)];
    return [spelledOut(cells.slice(0, cursor[1]).join("")), span({ key: row, className: "cursor" }, cells[cursor[1]]), spelledOut(cells.slice(cursor[1] + 1).join(""))];
  }
  const lit = highlights.find((each) => each.row === row && text.includes(each.text))?.text;
  if (!lit) return spelledOut(text);
  const start = text.indexOf(lit);
  return [spelledOut(text.slice(0, start)), mark({ key: row }, spelledOut(lit)), spelledOut(text.slice(start + lit.length))];
}

/** @param {TerminalScreen} screen */
function terminal(screen) {
  const last = Math.max(screen.rows.findLastIndex(Boolean), screen.cursor?.[0] ?? 0);
  const rows = screen.rows.slice(0, last + 1).map((text, row) => span({ key: row }, screenRow(screen, text, row), "\n"));
  return section({ className: "card" }, h2("Screen"), pre({ className: "screen", tabIndex: 0, role: "group", "aria-label": "The terminal's screen" }, rows));
}

/** @param {{workspace: string, id: string}} props */
export function JobPage({ workspace, id }) {
  const ownerTitle = React.useContext(IsPersonal) ? "Workspace" : "Tenant";
  const { data: job, error } = useAnswer(() => ask("job", { workspace, job_id: id }), id, 1000);
  const title = h1("Job ", code(id));
  if (!job) return group(title, problem(error));
  return group(
    div({ className: "row-head" }, title, h(CancelButton, { job })),
    section(
      { className: "card" },
      h(Command, { text: job.command }),
      facts({
        State: group(pill(job.state), ` ${endingOf(job)}`),
        Reason: job.reason && span({ className: "bad" }, exact(job.reason)),
        Limit: job.limit,
        Pipeline: job.stage_exit_codes && `its stages exited with ${job.stage_exit_codes.join(" | ")}`,
        Name: job.name && exact(job.name),
        [ownerTitle]: h(OwnerLink, { job }),
        Folder: exact(job.cwd),
        Runner: job.runner,
        Sandbox: job.is_sandboxed ? "on" : "off",
        Created: moment(job.created_at),
        Started: job.started_at && moment(job.started_at),
        Ended: job.ended_at && moment(job.ended_at),
        Time: job.duration_ms !== undefined && duration(job.duration_ms),
        Output: bytes(job.output_bytes),
        "Still running": job.processes_left > 0 && `${job.processes_left} of its processes`,
        ...reachFacts(job),
      }),
    ),
    job.screen && terminal(job.screen),
    h(Log, { workspace, id }),
    job.change_id &&
      section(
        { className: "card" },
        div({ className: "row-head" }, h2("Changes"), h(UndoButton, { workspace, id: job.change_id, subject: job.command })),
        h(ChangeDetails, { key: job.state, workspace, id: job.change_id, isOfJob: true }),
      ),
  );
}

// What a change did, and taking it back.
import { messageOf, useAnswer } from "./hooks.js";
import { Dialog, facts, OpenDialog, problem, reachFacts } from "./parts.js";
import { callTool } from "./server.js";
import { button, code, details, div, group, h, input, label, li, p, pre, span, summary, ul } from "./tags.js";
import { Command, count, endingOf, exact, spelledOut } from "./text.js";

/** @param {string} diff */
function colouredLines(diff) {
  let isInHunk = !diff.startsWith("diff --git");
  return diff.split(/(?<=\n)/).map((line, index) => {
    isInHunk = line.startsWith("@@") || (isInHunk && !line.startsWith("diff --git"));
    const kind = line.startsWith("@@") ? "hunk" : !isInHunk ? "file" : line.startsWith("+") ? "added" : line.startsWith("-") ? "removed" : undefined;
    return span({ key: index, className: kind }, spelledOut(line.replace("\r\n", "␍\n")));
  });
}

/**
 * @param {string} title
 * @param {React.ReactNode} text
 */
export const textBox = (title, text) => pre({ className: "box", tabIndex: 0, role: "group", "aria-label": title }, text);

/**
 * One page of it, and then the next on request.
 * @param {{workspace: string, id: string, isOfJob?: boolean, cursor?: string}} props
 * @returns {React.ReactNode}
 */
export function ChangeDetails({ workspace, id, isOfJob, cursor }) {
  const load = async () => /** @type {ChangeDetails} */ ((await callTool(workspace, "fs_changes", { change_id: id, diff: true, cursor })).fields);
  const { data, error } = useAnswer(load, id, Infinity);
  const [showsMore, setShowsMore] = React.useState(false);
  if (!data) return problem(error) || p({ className: "quiet" }, "Loading…");
  const more = showsMore ? h(ChangeDetails, { workspace, id, isOfJob, cursor: data.next_cursor }) : button({ className: "small", onClick: () => setShowsMore(true) }, "Show more of this change");
  return group(
    !isOfJob && !cursor && facts({ Ending: endingOf(data), ...reachFacts(data), Output: data.output && textBox("The command's output", spelledOut(data.output)) }),
    ul({ className: "paths" }, data.paths.map(({ path, kind, files }) => li({ key: kind + path }, span({ className: kind }, kind), " ", exact(path), files ? ` (${count(files, "file")})` : ""))),
    data.diff && textBox("The diff", colouredLines(data.diff)),
    data.next_cursor && more,
  );
}

/** @param {{workspace: string, id: string, chosen: string[], choose: (paths: string[]) => void}} props */
function PathChoice({ workspace, id, chosen, choose }) {
  const { data } = useAnswer(async () => /** @type {ChangeDetails} */ ((await callTool(workspace, "fs_changes", { change_id: id })).fields), id, Infinity);
  const box = (/** @type {string} */ path) =>
    input({ type: "checkbox", checked: chosen.includes(path), onChange: () => choose(chosen.includes(path) ? chosen.filter((each) => each !== path) : [...chosen, path]) });
  return details(summary("Undo only some of it (", code("paths"), ")"), ul(data?.paths.map(({ path, kind }) => li({ key: kind + path }, label(box(path), exact(path))))));
}

/** @param {{workspace: string, id: string, subject: string}} props */
function UndoDialog({ workspace, id, subject }) {
  const [choices, setChoices] = React.useState({ since: false, partial: false, paths: /** @type {string[] | undefined} */ (undefined) });
  const undo = (/** @type {boolean} */ dry_run) => callTool(workspace, "fs_undo", { change_id: id, ...choices, dry_run });
  const rehearse = () => undo(true).then(({ text, fields }) => ({ text, isPossible: "paths" in fields }), (error) => ({ text: messageOf(error), isPossible: false }));
  const [round, setRound] = React.useState(0);
  const { data: preview } = useAnswer(rehearse, [choices, round], Infinity);
  const choice = (/** @type {"since" | "partial"} */ name, /** @type {string} */ title) =>
    div(label(input({ type: "checkbox", checked: choices[name], onChange: () => setChoices({ ...choices, [name]: !choices[name] }) }), span(title, " (", code(name), ")")));
  const act = async () => {
    if ((await rehearse()).text === preview?.text) return textBox("What was done", exact((await undo(false)).text));
    setRound(round + 1);
    throw new Error("Nothing was undone, since the workspace has changed meanwhile. This is the new preview.");
  };
  return h(
    Dialog,
    { title: `Undo ${id}?`, verb: "Undo it", act: preview?.isPossible ? act : undefined },
    h(Command, { text: subject, mayFold: true }),
    choice("since", "Also undo all later changes"),
    choice("partial", "Go ahead without copies that are missing or too large to keep"),
    h(PathChoice, { workspace, id, chosen: choices.paths ?? [], choose: (paths) => setChoices({ ...choices, paths: paths.length > 0 ? paths : undefined }) }),
    div({ role: "status" }, textBox("What an undo would do", preview ? exact(preview.text) : "Working out what it would do…")),
  );
}

/** @param {{workspace: string, id: string, subject: string}} props */
export function UndoButton(props) {
  const open = React.useContext(OpenDialog);
  return button({ className: "small", "aria-label": `Undo ${props.id}`, onClick: () => open(h(UndoDialog, props)) }, "Undo…");
}

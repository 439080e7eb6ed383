// What waits for the user's yes in one workspace, and what they have allowed.
import { Dialog, facts, OpenDialog, SteadyList } from "./parts.js";
import { ask } from "./server.js";
import { button, div, group, h, h2, p, section, span } from "./tags.js";
import { Command, exact, moment, pill } from "./text.js";

/** @param {{workspace: Workspace, question: Question, isOpen: boolean}} props */
function QuestionRow({ workspace, question: { kind, target, deed, text, caution, at }, isOpen }) {
  const open = React.useContext(OpenDialog);
  const isOutside = kind === "outside";
  const answer = (/** @type {boolean} */ allows) =>
    h(
      Dialog,
      {
        title: !allows ? "Refuse this?" : isOutside ? "Let this command run outside the sandbox, once?" : "Allow this from now on?",
        verb: allows ? "Allow it" : "Refuse it",
        act: async () => {
          await ask("answer", { workspace: workspace.name, kind, target, allows });
          return allows && isOutside ? p("Allowed. Have the agent repeat its call, which then runs once.") : undefined;
        },
      },
      facts({ Workspace: exact(workspace.root), "Commands may": !isOutside && exact(deed), Note: caution && exact(caution) }),
      !isOutside && p({ className: "quiet" }, text ? "This command was refused it:" : "A file tool was refused it."),
      text && h(Command, { text }),
    );
  const choice = (/** @type {string} */ title, /** @type {boolean} */ allows) =>
    button({ className: "small", "aria-label": `${title} ${target}`, "aria-disabled": !isOpen, onClick: () => isOpen && open(answer(allows)) }, `${title}…`);
  return group(
    div(
      { className: "row-head" },
      div(pill(isOpen ? "waits" : "settled", isOpen ? "busy" : "quiet"), span("To ", exact(deed)), at && span({ className: "quiet" }, moment(at))),
      div(choice("Allow", true), choice("Refuse", false)),
    ),
    text && h(Command, { text, mayFold: !isOutside }),
  );
}

/** @param {{workspace: Workspace, grant: Grant, holds: boolean}} props */
function GrantRow({ workspace, grant: { kind, target, deed, text, everywhere, is_refused, is_setting }, holds }) {
  const open = React.useContext(OpenDialog);
  const what = span("To ", exact(deed));
  const scope = is_setting ? "everywhere, by the settings" : everywhere ? "in every workspace" : "here";
  const act = async () => void (await ask("revoke", { workspace: workspace.name, kind, target, everywhere }));
  const effect = is_refused ? "You can then be asked about it again." : kind === "host" ? "Its open connections are cut, unless something else allows it." : "A job that runs keeps what it has.";
  const question = h(Dialog, { title: is_refused ? "Forget this no?" : "Revoke this?", verb: "Revoke it", act }, p(what, `, ${scope}.`), text ? h(Command, { text }) : p(effect));
  const head = div(
    { className: "row-head" },
    div(pill(!holds ? "over" : is_refused ? "refused" : "allowed"), what, span({ className: "quiet" }, scope)),
    !is_setting && button({ className: "small", "aria-label": `Revoke ${target}`, "aria-disabled": !holds, onClick: () => holds && open(question) }, "Revoke…"),
  );
  return group(head, text && h(Command, { text, mayFold: true }));
}

/** @param {{workspace: Workspace} & Answers["permissions"]} props */
export function Permissions({ workspace, waiting, grants }) {
  return group(
    section(
      h2("Waiting for your yes"),
      h(/** @type {typeof SteadyList<Question>} */ (SteadyList), {
        items: waiting,
        keyOf: (each) => each.id,
        row: (question, isOpen) => h(QuestionRow, { workspace, question, isOpen }),
        empty: "Nothing waits.",
      }),
    ),
    section(
      h2("Your answers so far"),
      h(/** @type {typeof SteadyList<Grant>} */ (SteadyList), {
        items: grants,
        keyOf: (each) => each.id,
        row: (grant, holds) => h(GrantRow, { workspace, grant, holds }),
        empty: "Nothing is allowed beyond the roots.",
      }),
    ),
  );
}

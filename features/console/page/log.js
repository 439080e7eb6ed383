// A job's log. What is shown is always one unbroken stretch of it, and the page says which.
import { hasSelection, messageOf, pause, useAction } from "./hooks.js";
import { problem } from "./parts.js";
import { ask, callTool } from "./server.js";
import { button, div, form, group, h, h2, input, label, li, mark, p, pre, section, span, ul } from "./tags.js";
import { count, spelledOut } from "./text.js";

const windowBytes = 512 * 1024;
const windowPages = 1000;

/** @typedef {{pages: LogPage[], found?: number}} Stretch `found` is the offset of a line to mark. */

/**
 * @param {LogPage[]} pages
 * @param {"start" | "end"} spared The end that has just been added to.
 */
function trimmed(pages, spared) {
  const kept = [...pages];
  while (kept.length > windowPages || (kept.length > 2 && kept[kept.length - 1].next_offset - kept[0].offset > windowBytes)) {
    if (spared === "end") kept.shift();
    else kept.pop();
  }
  return kept;
}

/**
 * @param {LogPage[]} pages
 * @param {LogPage} next
 */
function extended(pages, next) {
  const last = pages.at(-1);
  if (last?.next_offset !== next.offset) return [next];
  return trimmed(next.text ? [...pages, next] : pages.with(-1, { ...next, text: last.text, offset: last.offset, is_redrawn: last.is_redrawn }), "end");
}

const Lines = React.memo((/** @type {{text: string, marksFirst: boolean}} */ { text, marksFirst }) => {
  const end = marksFirst ? text.indexOf("\n") + 1 || text.length : 0;
  return span(marksFirst && mark(spelledOut(text.slice(0, end))), spelledOut(text.slice(end)));
});

/** @param {{workspace: string, id: string, show: (offset: number) => void}} props */
function Search({ workspace, id, show }) {
  const [found, setFound] = React.useState(/** @type {{grep: string, lines: [number, string][], next?: number} | null} */ (null));
  const { run, isBusy, error } = useAction();
  const search = (/** @type {string} */ grep, /** @type {number} */ offset) =>
    run(async () => {
      if (offset === 0) setFound(null);
      const { fields } = await callTool(workspace, "job_output", { job_id: id, grep, offset });
      const lines = fields.text.split("\n");
      setFound({ grep, lines: fields.line_offsets.map((/** @type {number} */ at, /** @type {number} */ index) => [at, lines[index]]), next: fields.truncated ? fields.next_offset : undefined });
    });
  const submit = (/** @type {React.FormEvent<HTMLFormElement>} */ event) => {
    event.preventDefault();
    const typed = new FormData(event.currentTarget);
    const text = String(typed.get("text"));
    if (text) search(typed.has("regex") ? text : `(?i)${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}`, 0);
    else setFound(null);
  };
  return group(
    form(
      { className: "bar", role: "search", onSubmit: submit },
      label("Search the whole log", input({ type: "search", name: "text", maxLength: 1000 })),
      label(input({ type: "checkbox", name: "regex" }), "Regex"),
      button({ "aria-disabled": isBusy }, isBusy ? "Searching…" : "Search"),
    ),
    problem(error),
    found &&
      group(
        div(
          { className: "bar" },
          span({ role: "status" }, found.next === undefined ? `${count(found.lines.length, "line")} found.` : `${count(found.lines.length, "line")} found up to byte ${found.next.toLocaleString()}.`),
          found.next !== undefined && button({ className: "small", onClick: () => search(found.grep, found.next ?? 0) }, "Search on"),
        ),
        ul({ className: "found" }, found.lines.map(([offset, line]) => li({ key: offset }, button({ onClick: () => show(offset) }, spelledOut(line) || "(an empty line)")))),
      ),
  );
}

/** @param {LogPage[]} pages */
function whereItLies(pages) {
  const [first, last] = [pages[0], pages[pages.length - 1]];
  const later = last.is_last ? 0 : last.total_bytes - last.next_offset;
  const unseen = [
    first.offset > last.first_offset && `${count(first.offset - last.first_offset, "earlier byte")}`,
    later > 0 && `${count(later, "later byte")}`,
  ].filter(Boolean);
  return [
    unseen.length > 0 ? `Not shown: ${unseen.join(" and ")}.` : last.total_bytes === 0 ? "There is no output." : "All that is kept is shown.",
    last.first_offset > 0 && `The first ${count(last.first_offset, "byte")} passed the log's limit, and are not kept.`,
    pages.some((each) => each.is_redrawn) && "Lines that were redrawn show their last state, and the download has them all.",
  ].filter(Boolean).join(" ");
}

/** @param {{workspace: string, id: string}} props */
export function Log({ workspace, id }) {
  const read = (/** @type {object} */ where) => ask("log", { workspace, job_id: id, ...where });
  const box = React.useRef(/** @type {HTMLPreElement | null} */ (null));
  const [{ pages, found }, setStretch] = React.useState(/** @type {Stretch} */ ({ pages: [] }));
  const [follows, setFollows] = React.useState(true);
  const [outage, setOutage] = React.useState("");
  const { run, error } = useAction();
  const scrolledTo = React.useRef(0);

  React.useEffect(() => {
    let isWanted = follows;
    (async () => {
      for (let shown = pages; isWanted; ) {
        const last = shown.at(-1);
        try {
          // A job that prints faster than anybody reads is followed at its end.
          const jumps = !last || last.total_bytes - last.next_offset > windowBytes;
          const next = document.hidden || hasSelection(box.current) ? null : await read(jumps ? {} : { offset: last.next_offset });
          if (!isWanted) return;
          if (next) setStretch({ pages: (shown = extended(shown, next)) });
          setOutage("");
          if (next?.is_last && next.has_ended) return;
          if (next?.is_last !== false) await pause(300);
        } catch (failed) {
          setOutage(`${messageOf(failed)} Trying again…`);
          await pause(1000);
        }
      }
    })();
    return () => void (isWanted = false);
  }, [follows]);

  React.useLayoutEffect(() => {
    if (!box.current || !follows) return;
    box.current.scrollTop = box.current.scrollHeight;
    scrolledTo.current = box.current.scrollTop;
  }, [pages, follows]);

  /**
   * @param {() => Promise<LogPage[]>} load
   * @param {number} anchor The offset of the page that is to be at the top.
   * @param {boolean} [marks]
   */
  const move = (load, anchor, marks) => {
    setFollows(false);
    run(async () => {
      const loaded = await load();
      ReactDOM.flushSync(() => setStretch({ pages: loaded, found: marks ? anchor : undefined }));
      const start = box.current?.children[loaded.findIndex((each) => each.offset === anchor)];
      box.current?.scrollTo(0, start instanceof HTMLElement ? start.offsetTop - box.current.clientHeight / 2 : 0);
    });
  };
  /**
   * @param {LogPage} earlier
   * @param {LogPage[]} rest
   */
  const joined = (earlier, rest) => (earlier.next_offset === rest[0].offset && earlier.text ? trimmed([earlier, ...rest], "start") : rest);
  const [first, last] = [pages.at(0), pages.at(-1)];
  const hasEarlier = first && last && first.offset > last.first_offset;
  const step = (/** @type {string} */ title, /** @type {false | undefined | (() => void)} */ act) => button({ className: "small", "aria-disabled": !act, onClick: act || undefined }, title);
  const download = async () => Object.assign(document.createElement("a"), { href: (await ask("download", { workspace, job_id: id })).url, download: "" }).click();
  const showLine = (/** @type {number} */ offset) => move(async () => joined(await read({ before: offset }), [await read({ offset })]), offset, true);
  const onScroll = () => box.current && box.current.scrollTop + box.current.clientHeight < box.current.scrollHeight - 40 && box.current.scrollTop < scrolledTo.current && setFollows(false);

  return section(
    { className: "card" },
    h2("Log"),
    div(
      { className: "bar" },
      step("Start", hasEarlier && (() => move(async () => [await read({ offset: 0 })], -1))),
      step("Earlier", hasEarlier && (() => move(async () => joined(await read({ before: first.offset }), pages), first.offset))),
      step("Later", last && !follows && !(last.is_last && last.has_ended) && (() => move(async () => extended(pages, await read({ offset: last.next_offset })), last.next_offset))),
      label(input({ type: "checkbox", checked: follows, onChange: () => setFollows(!follows) }), "Follow the end"),
      step("Download", () => run(download)),
    ),
    p({ className: outage ? "bad extent" : "quiet extent" }, outage || (last ? whereItLies(pages) : "Loading…")),
    pre(
      { ref: box, className: "log", tabIndex: 0, role: "group", "aria-label": "The job's output", onScroll },
      pages.map(({ offset, text }) => h(Lines, { key: offset, text, marksFirst: offset === found })),
      span(spelledOut(last?.partial ?? "")),
    ),
    problem(error),
    h(Search, { workspace, id, show: showLine }),
  );
}

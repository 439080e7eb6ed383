// What several views are made of.
import { actions, useAction, useAnswer, useRoute, useSteady } from "./hooks.js";
import { a, button, dd, dialog, div, dl, dt, group, h, h2, input, label, li, nav, p, span, ul } from "./tags.js";
import { exact, listed, pill } from "./text.js";

/** Whether the page shows one person their own workspaces. */
export const IsPersonal = React.createContext(false);

/** @param {string | undefined} error */
export const problem = (error) => error && p({ className: "bad", role: "alert" }, exact(error));

/** Those with no value are left out. @param {Record<string, React.ReactNode>} values */
export const facts = (values) => dl(Object.entries(values).map(([name, value]) => (value || value === 0) && div({ key: name }, dt(name), dd(value))));

/** @param {Reach} reach */
export function reachFacts({ hosts, blocked, ports }) {
  return {
    Hosts: hosts && listed(hosts),
    Ports: ports && listed(ports.map(({ port, url }) => `${port} at ${url}`)),
    Refused: blocked && ul(blocked.map(({ kind, target, remedy }, index) => li({ key: index }, pill(kind, "bad"), " ", exact(target), div({ className: "quiet" }, exact(remedy))))),
  };
}

/**
 * @param {string} name
 * @param {[title: string, href: string, isCurrent: boolean][]} links
 */
export const tabs = (name, links) => nav({ "aria-label": name }, links.map(([title, href, isCurrent]) => a({ key: href, href, "aria-current": isCurrent ? "page" : undefined }, title)));

/** A filter, which the URL keeps. @param {{name: string, title: string}} props */
export function Filter({ name, title }) {
  const { filters, setFilters } = useRoute();
  return label(title, input({ type: "search", maxLength: 200, value: filters[name] ?? "", onChange: (event) => setFilters({ [name]: event.target.value }) }));
}

/**
 * @template T
 * @typedef {object} ListProps
 * @property {(item: T) => string | number} keyOf
 * @property {(item: T, isCurrent: boolean) => React.ReactNode} row
 * @property {(rows: React.ReactNode) => React.ReactNode} [frame] With it, `row` gives the whole row.
 * @property {string} empty
 * @property {React.ReactNode} [note]
 */

/**
 * @template T
 * @param {ListProps<T> & {items: T[]}} props
 */
export function SteadyList({ items, keyOf, row, frame, empty, note }) {
  const { box, rows, isCurrent, isBehind, catchUp } = useSteady(items, keyOf);
  const drawn = rows.map((each) => h(frame ? React.Fragment : "li", { key: keyOf(each) }, row(each, isCurrent(each))));
  return group(
    div({ className: "list-note" }, span(note), isBehind && button({ className: "small", onClick: catchUp }, "Show what is new")),
    div({ ref: box }, rows.length === 0 ? p({ className: "quiet" }, empty) : (frame?.(drawn) ?? ul({ className: "rows" }, drawn))),
  );
}

/**
 * @template T
 * @param {ListProps<T> & {load: (position: Position) => Promise<Page<T>>}} props
 */
function Pages({ load, ...list }) {
  const [positions, setPositions] = React.useState(/** @type {Position[]} */ ([]));
  const position = positions.at(-1) ?? {};
  const { data, error } = useAnswer(() => load(position), position);
  const turn = (/** @type {string} */ title, /** @type {Position[] | false | undefined} */ to) => button({ "aria-disabled": !to, onClick: () => to && setPositions(to) }, title);
  const note = error ? span({ className: "bad", role: "alert" }, exact(error)) : data?.total !== undefined && `${data.total.toLocaleString()} in all`;
  const empty = data?.next ? "None so far. The next page searches on." : list.empty;
  return group(
    data ? h(/** @type {typeof SteadyList<T>} */ (SteadyList), { ...list, key: positions.length, items: data.items, note, empty }) : (problem(error) ?? p({ className: "quiet" }, "Loading…")),
    (positions.length > 0 || data?.next) &&
      div({ className: "bar" }, turn("Previous page", positions.length > 0 && positions.slice(0, -1)), `Page ${positions.length + 1}`, turn("Next page", data?.next && [...positions, data.next])),
  );
}

/**
 * A list that the server filters and pages.
 * @template T
 * @param {object} filters
 * @param {(given: object) => Promise<Page<T>>} load
 * @param {ListProps<T>} list
 */
export const pagedList = (filters, load, list) =>
  h(/** @type {typeof Pages<T>} */ (Pages), { ...list, key: JSON.stringify(filters), load: (position) => load({ ...filters, ...position }) });

/** Shows a dialog. It belongs to the page, so it outlasts the row that opened it. */
export const OpenDialog = React.createContext(/** @type {(dialog: React.ReactNode) => void} */ (() => {}));

/** The browser tells of a closing late, when the next may have been asked for. So each has a key of its own. */
export function useDialog() {
  const count = (/** @type {{key: number}} */ { key }, /** @type {React.ReactNode} */ content) => ({ key: key + 1, content });
  const [{ key, content }, setDialog] = React.useReducer(count, { key: 0, content: null });
  return { dialog: h(React.Fragment, { key }, content), setDialog };
}

/**
 * What goes wrong is said in it, beside what it was about. Without `act` it can only be closed.
 * @param {{title: string, verb?: string, act?: () => Promise<React.ReactNode | void>, children?: React.ReactNode}} props
 */
export function Dialog({ title, verb, act, children }) {
  const own = React.useRef(/** @type {HTMLDialogElement | null} */ (null));
  const show = React.useContext(OpenDialog);
  const { run, isBusy, error } = useAction();
  const [outcome, setOutcome] = React.useState(/** @type {React.ReactNode} */ (null));
  React.useEffect(() => own.current?.showModal(), []);
  const confirm = async () => {
    const said = await act?.();
    actions.dispatchEvent(new Event("done"));
    if (said) setOutcome(said);
    else own.current?.close();
  };
  const onKeyDown = (/** @type {React.KeyboardEvent} */ { key, target }) => key === "Enter" && target instanceof HTMLInputElement && target.type === "text" && act && run(confirm);
  return dialog(
    { ref: own, "aria-labelledby": "dialog-title", onClose: () => show(null), onKeyDown },
    h2({ id: "dialog-title", tabIndex: -1 }, title),
    outcome ? div({ role: "status" }, outcome) : children,
    problem(error),
    div(
      { className: "bar" },
      button({ onClick: () => own.current?.close() }, outcome ? "Close" : "Go back"),
      verb && !outcome && button({ className: "primary", "aria-disabled": isBusy || !act, onClick: () => act && run(confirm) }, isBusy ? "Working…" : verb),
    ),
  );
}

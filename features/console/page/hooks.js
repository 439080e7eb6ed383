/** @param {number} ms */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** Tells every part of the page that something was done. */
export const actions = new EventTarget();

/**
 * Asks again and again, and goes on after a failure, with the last answer standing meanwhile.
 * @template T
 * @param {() => Promise<T>} load
 * @param {unknown} subject When this changes, the answers so far are dropped.
 * @param {number} [intervalMs] With Infinity it asks until it has one answer.
 * @returns {{data?: T, error?: string}}
 */
export function useAnswer(load, subject, intervalMs = 2000) {
  const key = JSON.stringify(subject);
  const [known, setKnown] = React.useState(/** @type {{key?: string, data?: T, error?: string}} */ ({}));
  React.useEffect(() => {
    let timer = 0;
    let round = 0;
    const look = async () => {
      const own = ++round;
      const began = performance.now();
      let waitMs = Math.min(intervalMs, 2000);
      try {
        const data = await load();
        if (own === round) setKnown({ key, data });
        waitMs = Math.max(intervalMs, Math.min(4 * (performance.now() - began), 5000)); // What is costly is asked less often.
      } catch (error) {
        if (own === round) setKnown((before) => ({ key, data: before.key === key ? before.data : undefined, error: messageOf(error) }));
      }
      if (own !== round) return;
      clearTimeout(timer);
      if (waitMs < Infinity) timer = setTimeout(lookIfSeen, waitMs);
    };
    const lookIfSeen = () => document.hidden || look();
    const listening = new AbortController();
    if (intervalMs < Infinity) {
      actions.addEventListener("done", look, listening);
      document.addEventListener("visibilitychange", lookIfSeen, listening);
    }
    // A filter is not sent at each key.
    timer = setTimeout(look, document.activeElement?.matches("[type=search]") ? 200 : 0);
    return () => {
      ++round;
      clearTimeout(timer);
      listening.abort();
    };
  }, [key]);
  return known.key === key ? known : {};
}

/**
 * Something that the user has asked for, and what came of it.
 * @returns {{run: (work: () => Promise<unknown>) => Promise<void>, isBusy: boolean, error: string}}
 */
export function useAction() {
  const [state, setState] = React.useState({ isBusy: false, error: "" });
  const run = async (/** @type {() => Promise<unknown>} */ work) => {
    if (state.isBusy) return;
    setState({ isBusy: true, error: "" });
    try {
      await work();
      setState({ isBusy: false, error: "" });
    } catch (error) {
      setState({ isBusy: false, error: messageOf(error) });
    }
  };
  return { run, ...state };
}

/** @param {Element | null} element */
export function hasSelection(element) {
  const selection = getSelection();
  return element !== null && selection !== null && !selection.isCollapsed && selection.containsNode(element, true);
}

/**
 * While the user points at a list, works in it or has text selected there, no row comes, goes or moves.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string | number} keyOf
 */
export function useSteady(items, keyOf) {
  const box = React.useRef(/** @type {HTMLDivElement | null} */ (null));
  const shown = React.useRef(items);
  const [, redraw] = React.useReducer((/** @type {number} */ times) => times + 1, 0);
  const newest = new Map(items.map((each) => [keyOf(each), each]));
  const isInUse = shown.current.length > 0 && (box.current?.matches(":hover, :focus-within") || hasSelection(box.current));
  shown.current = isInUse ? shown.current.map((each) => newest.get(keyOf(each)) ?? each) : items;
  return {
    box,
    rows: shown.current,
    isCurrent: (/** @type {T} */ item) => newest.has(keyOf(item)),
    isBehind: shown.current.length !== items.length || shown.current.some((each, index) => keyOf(each) !== keyOf(items[index])),
    catchUp: () => {
      shown.current = items;
      redraw();
    },
  };
}

const onHashChange = (/** @type {() => void} */ changed) => {
  addEventListener("hashchange", changed);
  return () => removeEventListener("hashchange", changed);
};

/** The address is `#/PART/PART?FILTERS`, so every view has a URL. */
export function useRoute() {
  const [path, query] = React.useSyncExternalStore(onHashChange, () => location.hash).slice(2).split("?");
  const filters = Object.fromEntries(new URLSearchParams(query));
  return {
    parts: path.split("/"),
    filters,
    setFilters: (/** @type {Record<string, string>} */ changed) => {
      const kept = Object.entries({ ...filters, ...changed }).filter(([, value]) => value !== "");
      history.replaceState(null, "", `#/${path}?${new URLSearchParams(kept)}`);
      dispatchEvent(new HashChangeEvent("hashchange"));
    },
  };
}

// Texts and numbers as people are shown them.
import { button, div, group, h, mark, span, time } from "./tags.js";

// Controls, what turns text around, and what shows as nothing or as an ordinary space.
const unseen = /([^\P{C}\n\t]|[^\P{Z} ]|\p{Default_Ignorable_Code_Point}|\u2800)/gu;
const shortLines = 3;
const shortLength = 400;

/** @param {string} character */
const codeOf = (character) => `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

/** For output, where a CR before a line's end is ordinary, and so are the joiners of emoji. @param {string} text */
export const spelledOut = (text) => text.replaceAll("\r\n", "\n").replace(unseen, (each) => (/\p{Z}|\u200D|\uFE0F/u.test(each) ? each : `‹${codeOf(each)}›`));

/**
 * Text that somebody else wrote, in the order of its bytes and with nothing hidden.
 * @param {string} text
 */
export function exact(text) {
  const parts = text.split(unseen).map((part, index) => (index % 2 ? mark({ key: index }, codeOf(part)) : part));
  return span({ className: "exact" }, parts);
}

/**
 * Each of its lines has a mark, so that one which is only wrapped is not taken for two.
 * @param {{text: string, mayFold?: boolean}} props
 */
export function Command({ text, mayFold = false }) {
  const [isOpen, setOpen] = React.useState(false);
  const lines = text.split("\n");
  const start = lines.slice(0, shortLines).join("\n").slice(0, shortLength);
  const isLong = mayFold && start.length < text.length;
  const shown = isLong && !isOpen ? start.split("\n") : lines;
  return div(
    { className: "command" },
    div({ className: "lines" }, shown.map((line, index) => div({ key: index }, exact(line), index + 1 < shown.length && "\n"))),
    isLong && button({ className: "small", "aria-expanded": isOpen, onClick: () => setOpen(!isOpen) }, isOpen ? "Show less" : `Show ${count(text.length - start.length, "more character")}`),
  );
}

const timeFormat = new Intl.DateTimeFormat(undefined, { year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", timeZoneName: "short" });

/** In the reader's zone, which it names. @param {string} iso */
export const moment = (iso) => time({ dateTime: iso }, Number.isNaN(Date.parse(iso)) ? iso : timeFormat.format(new Date(iso)));

/** @param {number} ms */
export function duration(ms) {
  const units = /** @type {const} */ ([[86_400_000, "d"], [3_600_000, "h"], [60_000, "min"], [1000, "s"]]);
  const [size, name] = units.find(([least]) => ms >= least) ?? [1, "ms"];
  return `${Number((ms / size).toFixed(ms / size < 10 ? 1 : 0))} ${name}`;
}

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), 4);
  return `${Number((size / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/**
 * @param {number} number
 * @param {string} noun
 */
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

/** @param {{signal?: string, exit_code?: number}} command */
export const endingOf = ({ signal, exit_code }) => (signal ? `killed by ${signal}` : exit_code === undefined ? "" : `exit ${exit_code}`);

const tones = {
  good: "ready completed enabled healthy done allowed active",
  bad: "failed lost timed_out quarantined blocked unhealthy denied refused",
  busy: "running restarting",
};

/**
 * @param {string} word
 * @param {string} [tone]
 */
export function pill(word, tone = Object.entries(tones).find(([, words]) => words.split(" ").includes(word))?.[0] ?? "quiet") {
  return span({ className: `pill ${tone}` }, word);
}

/** @param {string[]} texts */
export const listed = (texts) => group(texts.map((each, index) => h(React.Fragment, { key: index }, index > 0 && ", ", exact(each))));

import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

export const checkout = fileURLToPath(new URL("../../../", import.meta.url));

/** @param {string} path From the top of the checkout. */
export const read = (path) => readFileSync(checkout + path, "utf8");

/** The first group of every match. */
export const captures = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);

export const codeSpans = (text) => captures(text, /`([^`]+)`/g);

/** What stands under one heading of a Markdown page, up to the next of any level. */
class Section {
  constructor(heading, body) {
    this.heading = heading;
    this.body = body;
    this.anchor = heading.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-");
  }

  /**
   * The rows of the tables whose first column has this title.
   * @returns {string[][]}
   */
  rows(title) {
    const cells = (line) => line.split("|").slice(1, -1).map((cell) => cell.trim());
    const tables = captures(this.body, /((?:^\|.*\n)+)/gm).map((table) => table.trim().split("\n").map(cells));
    return tables.filter(([head]) => head[0] === title).flatMap((table) => table.slice(2));
  }

  /** The rest of each sentence, outside the tables, that starts with a match of `opening`. */
  sentences(opening) {
    const prose = this.body.replace(/^\|.*\n/gm, "").replace(/\s+/g, " ");
    return captures(prose, new RegExp(`(?:^ ?|\\. )(?:${opening}) (.*?)(?=[.:] ?$|\\. )`, "g"));
  }
}

/** @param {string} path */
export function sectionsOf(path) {
  const [, ...parts] = read(path).replace(/^ *```[^]*?```/gm, "").split(/^#+ (.*)\n/m);
  return parts.flatMap((heading, index) => (index % 2 ? [] : new Section(heading, parts[index + 1])));
}

export function section(path, anchor) {
  const found = sectionsOf(path).find((each) => each.anchor === anchor);
  if (!found) throw new Error(`${path} has no #${anchor}`);
  return found;
}

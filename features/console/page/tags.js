// `div({ className: "a" }, child)` or `div(child)`, in place of JSX, which would take a compiler.
// React makes text of every string, so nothing that the server sends can become markup.
export const h = React.createElement;

/**
 * @template {keyof React.JSX.IntrinsicElements} Name
 * @param {Name} name
 * @returns {(first?: React.JSX.IntrinsicElements[Name] | React.ReactNode, ...children: React.ReactNode[]) => React.ReactElement}
 */
const tag = (name) => (first, ...children) => {
  const isProps = typeof first === "object" && first !== null && !Array.isArray(first) && !React.isValidElement(first);
  return isProps ? h(name, /** @type {object} */ (first), ...children) : h(name, null, /** @type {React.ReactNode} */ (first), ...children);
};

/** @param {...React.ReactNode} children */
export const group = (...children) => h(React.Fragment, null, ...children);

export const a = tag("a");
export const button = tag("button");
export const canvas = tag("canvas");
export const code = tag("code");
export const dd = tag("dd");
export const details = tag("details");
export const dialog = tag("dialog");
export const div = tag("div");
export const dl = tag("dl");
export const dt = tag("dt");
export const form = tag("form");
export const h1 = tag("h1");
export const h2 = tag("h2");
export const header = tag("header");
export const input = tag("input");
export const label = tag("label");
export const li = tag("li");
export const main = tag("main");
export const mark = tag("mark");
export const nav = tag("nav");
export const option = tag("option");
export const p = tag("p");
export const pre = tag("pre");
export const section = tag("section");
export const select = tag("select");
export const span = tag("span");
export const strong = tag("strong");
export const summary = tag("summary");
export const table = tag("table");
export const tbody = tag("tbody");
export const td = tag("td");
export const th = tag("th");
export const thead = tag("thead");
export const time = tag("time");
export const tr = tag("tr");
export const ul = tag("ul");

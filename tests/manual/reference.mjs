import { commandsPage } from "./commands.mjs";
import { settingsPage } from "./settings.mjs";
import { toolsPage } from "./tools.mjs";

/**
 * @param {string} title
 * @param {string[]} paragraphs
 */
const page = (title, paragraphs) =>
  [`# ${title}`, "<!-- `./dev docs` writes this page from the program. Do not edit it. -->", ...paragraphs.filter(Boolean)].join("\n\n") + "\n";

/** The text of each generated page, by its path in the checkout. */
export const referencePages = () => ({
  "docs/reference/tools.md": page("Tools", toolsPage()),
  "docs/reference/commands.md": page("Commands", commandsPage()),
  "docs/reference/settings.md": page("Settings", settingsPage()),
});

// What `./dev docs` runs.
import { writeFileSync } from "node:fs";
import { referencePages } from "./reference.mjs";
import { checkout } from "./support.mjs";

for (const [path, text] of Object.entries(referencePages())) writeFileSync(checkout + path, text);

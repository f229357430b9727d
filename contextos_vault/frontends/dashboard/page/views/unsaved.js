// List the forms that were typed into and not saved.

import { h } from "../dom.js";

export const unsavedCard = () => h("div", { hidden: true });

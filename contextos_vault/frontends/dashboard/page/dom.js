// Build elements. Strings only ever become text nodes, so no note can add markup.

function populate(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(children));
  return element;
}

const nodes = (children) => children.flat(Infinity).filter((child) => child !== false && child != null);

/** Return a function that builds elements. Its `tag` may carry classes, as in "p.muted", and the attributes are optional. */
function builder(create) {
  return (tag, ...rest) => {
    const [name, ...classes] = tag.split(".");
    const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
    const element = populate(create(name), attributes, rest);
    if (classes.length) element.classList.add(...classes);
    return element;
  };
}

export const h = builder((name) => document.createElement(name));
export const svg = builder((name) => document.createElementNS("http://www.w3.org/2000/svg", name));

/** Return a region's controls and scrolling parts, each under a name that it will also have after a redraw. */
function namedParts(region) {
  const counts = new Map();
  return new Map([...region.querySelectorAll("[data-key], [tabindex], a, button, input, summary")].map((element) => {
    const within = element.parentElement.closest("details")?.dataset.key;
    const name = `${within} ${element.dataset.key ?? element.ariaLabel ?? element.href ?? (element.matches("summary") || element.textContent)}`;
    counts.set(name, (counts.get(name) ?? 0) + 1);
    return [`${name} ${counts.get(name)}`, element];
  }));
}

/** Redraw a region, and keep the focus, the caret and all scrolling. `state.js` holds what else must last. */
export function redraw(region, ...children) {
  const active = document.activeElement;
  const hadFocus = region.contains(active);
  const before = new Map([...namedParts(region)].map(([name, old]) => [name, [old.scrollLeft, old.scrollTop, old === active]]));
  const { scrollX, scrollY } = window;
  region.replaceChildren(...nodes(children));
  for (const [name, element] of namedParts(region)) {
    const [left, top, wasFocused] = before.get(name) ?? [];
    if (left || top) element.scrollTo(left, top);
    if (!wasFocused) continue;
    element.focus({ preventScroll: true });
    if (active.selectionStart != null) element.setSelectionRange(active.selectionStart, active.selectionEnd);
  }
  if (hadFocus && !region.contains(document.activeElement)) {
    region.tabIndex = -1; // what had the focus is gone, and the keyboard must not start over
    region.focus({ preventScroll: true });
  }
  window.scrollTo(scrollX, scrollY);
}

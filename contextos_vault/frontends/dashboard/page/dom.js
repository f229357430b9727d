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

/** Redraw a region. Elements with a `data-key` keep their focus, scrolling and open state. */
export function redraw(region, ...children) {
  const keyed = () => [...region.querySelectorAll("[data-key]")];
  const before = new Map(keyed().map((old) => [old.dataset.key, [old.open, old.scrollLeft, old.scrollTop]]));
  const hadFocus = region.contains(document.activeElement);
  const focused = hadFocus && document.activeElement.closest("[data-key]")?.dataset.key;
  const { scrollX, scrollY } = window;
  region.replaceChildren(...nodes(children));
  for (const element of keyed()) {
    const [open, left, top] = before.get(element.dataset.key) ?? [];
    if (open !== undefined) element.open = open;
    if (left || top) element.scrollTo(left, top);
    if (element.dataset.key === focused) {
      (element.querySelector(":scope > summary") ?? element).focus({ preventScroll: true });
    }
  }
  if (hadFocus && !region.contains(document.activeElement)) {
    region.tabIndex = -1; // what had the focus is gone, and the keyboard must not start over
    region.focus({ preventScroll: true });
  }
  window.scrollTo(scrollX, scrollY);
}

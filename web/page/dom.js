// Making and updating elements. Text only ever becomes a text node.

/** @typedef {Node | string | number | false | null | undefined} Single */
/** @typedef {Single | Single[] | (Single | Single[])[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | (() => unknown)>} Attributes */

/**
 * Makes an element. A string in place of the attributes is its class.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes
 * @param {...Child} children
 */
export function h(tag, attributes = "", ...children) {
  const element = document.createElement(tag);
  const all = typeof attributes === "string" ? { class: attributes || null } : attributes;
  for (const [name, value] of Object.entries(all)) {
    if (value === false || value === null || value === undefined) continue;
    if (typeof value === "function") element.onclick = value;
    // The content security policy refuses the attribute, and allows the property.
    else if (name === "style") element.style.cssText = String(value);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodesOf(children));
  return element;
}

/**
 * Makes `parent` hold `children`, and keeps the nodes that it can. So the focus, a selection and a
 * click that is under way all survive an update.
 * @param {Element} parent
 * @param {...Child} children
 */
export function render(parent, ...children) {
  const nodes = nodesOf(children);
  nodes.forEach((fresh, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(fresh);
    else if (old.nodeName !== fresh.nodeName) old.replaceWith(fresh);
    else if (old instanceof HTMLElement && fresh instanceof HTMLElement) update(old, fresh);
    else if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  });
  while (parent.childNodes.length > nodes.length) parent.lastChild?.remove();
}

/** @param {HTMLElement} old @param {HTMLElement} fresh */
function update(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  old.onclick = fresh.onclick;
  render(old, [...fresh.childNodes]);
}

/** @param {Child[]} children @returns {Node[]} */
function nodesOf(children) {
  return children.flat(2).flatMap((child) => {
    if (child === false || child === null || child === undefined) return [];
    return child instanceof Node ? child : document.createTextNode(String(child));
  });
}

/**
 * Binds keys for the whole page, except where the focused control has its own use for them.
 * @param {Record<string, () => unknown>} actions
 * @param {AbortSignal} [signal]
 */
export function onKeys(actions, signal) {
  /** @param {KeyboardEvent} event */
  const press = (event) => {
    const action = actions[event.key] ?? actions[event.key.toLowerCase()];
    const takers = `input, select, textarea${event.key === " " ? ", button" : ""}`;
    const isTaken = event.target instanceof Element && event.target.matches(takers);
    if (!action || isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };
  addEventListener("keydown", press, { signal });
}

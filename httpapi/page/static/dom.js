// Builds and updates elements. Every string becomes a text node or an
// attribute's value: nothing here, or elsewhere in the page, parses markup.

import { printable } from './format.js';

export function byId(id) {
  return document.getElementById(id);
}

// An HTML element. Children may be nested in arrays; false, null and '' are skipped.
export function h(tag, attributes, ...children) {
  return build(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

// Gives an element these children, and touches only what differs, so that
// focus, a selection and a click in progress outlast an update.
export function fill(element, ...children) {
  morphChildren(element, toNodes(children));
}

const absent = (value) => value === false || value === null || value === undefined || value === '';

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) if (!absent(value)) element.setAttribute(name, value);
  element.append(...toNodes(children));
  return element;
}

function toNodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => !absent(child))
    .map((child) => (child instanceof Node ? child : document.createTextNode(printable(String(child)))));
}

function morphChildren(parent, nodes) {
  nodes.forEach((node, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (!old.isEqualNode(node)) morph(old, node);
  });
  while (parent.childNodes.length > nodes.length) parent.lastChild.remove();
}

function morph(old, node) {
  if (node instanceof Text) {
    old.data = node.data;
    return;
  }
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  morphChildren(old, [...node.childNodes]);
}

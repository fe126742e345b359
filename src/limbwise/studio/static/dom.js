// Users' text only ever becomes text nodes: nothing in the studio parses a string as HTML.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function chips(texts, choose) {
  return texts.map((text) => element("button", { type: "button", title: text, onclick: () => choose(text) }, text));
}

export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");
}

// The data, and helpers for the other scripts. Text enters the page only as text nodes, never as markup.
"use strict";

const DATA = JSON.parse(document.getElementById("data").textContent);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const FORMATS = [0, 1, 2].map(
  (digits) => new Intl.NumberFormat("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits }),
);
const fixed = (number, digits) => FORMATS[digits].format(number.toFixed(digits)); // rounds as Python does
const micros = (us) => fixed(us, Math.abs(us) >= 1000 || us === 0 ? 0 : Math.abs(us) >= 100 ? 1 : 2);
const percent = (share) => `${fixed(share * 100, 0)}%`;
const tag = (tone, label) => html("span", { class: `tag ${tone}` }, label);


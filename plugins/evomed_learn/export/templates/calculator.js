
"use strict";
const True = true, False = false, inf = Infinity;
{% for definition in program.definitions %}
{{ definition | safe }}
{% endfor %}

const features = cells => [
{% for value in features.values() %}
  {{ value | safe }},
{% endfor %}
];

// The model: from its features to all its values, by their numbers.
function calculate([{% for n in features %}{{ program.names[n] }}, {% endfor %}]) {
{% for step in program.steps %}
  const {{ step | safe }};
{% endfor %}
  return {
{% for name in program.names[-(program.steps | length):] %}
    {{ loop.index0 + program.names | length - loop.length }}: {{ name }},
{% endfor %}
  };
}

const model = JSON.parse(document.getElementById("model").textContent);
const find = selector => document.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const fields = all("input, select");

// A field's number or its level's position; null if it is missing, and NaN if it is unknown.
function read(column, typed) {
  if (column.unit === null) return typed ? Number(typed) : null;
  const plain = [...typed].map(sign => String.fromCodePoint(model.signs[sign.codePointAt()] ?? sign.codePointAt()));
  let key = plain.join("").trim().replace(/\s+/g, " ").toLowerCase().replaceAll("\xb5", "\u03bc");
  if (model.missing.includes(key) || column.missing.includes(key)) return null;
  // A comma is a decimal mark, unless it might stand between thousands.
  if (!/(^|[^\d])[1-9]\d{0,2},\d{3}($|[^\d])/.test(key)) key = key.replace(/(\d),(\d)/, "$1.$2");
  const parts = key.match(model.measurement);
  if (!parts) return NaN;
  const unit = parts[2] + parts.at(-1).replaceAll(" ", ""), value = Number(parts[3]);
  if (!["", column.unit].includes(unit.length > 3 ? unit.replace(/s$/, "") : unit)) return NaN;
  if (!parts[1] && column.missing.some(code => code && Number(code) === value)) return null;
  return Number.isFinite(value) ? value : NaN;
}

// The first of the column's rules that applies: when, the note, whether it withholds, and limits.
function ruleFor(column, value) {
  const state = value === null ? "missing" : Number.isNaN(value) ? "unknown" : "between";
  return column.rules.find(([when, , , above, below]) =>
    when === state && (when !== "between" || (value > (above ?? -Infinity) && value < (below ?? Infinity))));
}

function label(values) {
  if (model.cut) return model.labels[model.cut[1].filter(each => values[model.cut[0]] >= each).length];
  const probabilities = model.outputs.map(n => values[n]);
  return model.labels[probabilities.indexOf(Math.max(...probabilities))];
}

const number = x => String(Number(Math.abs(x) < 100 ? x.toPrecision(3) : x.toFixed(0))).replace("-", "−");
const tidy = x => number(Math.abs(x) < 1e-9 ? 0 : x);
const signed = x => (x >= 1e-9 ? "+" : "") + tidy(x);
const percent = p => (p < 0.001 ? "<0.1" : p > 0.999 ? ">99.9" : (100 * p).toFixed(1)) + "%";

// The element shows a rounded number, and keeps the exact one.
function show(element, value, format) {
  element.textContent = value === null ? "–" : format(value);
  element.dataset.value = value ?? "";
}

function update() {
  const cells = model.columns.map((column, n) => read(column, fields[n].value));
  const rules = model.columns.map((column, n) => ruleFor(column, cells[n]));
  const isEmpty = model.needsAValue && cells.every(cell => cell === null);
  const values = calculate(features(cells));
  const refused = rules.filter(rule => rule?.[2]).map(rule => rule[1]);
  if (isEmpty) refused.push(model.nothing);
  if (!model.scores.every(n => Number.isFinite(values[n]))) refused.push("the formula has no finite value");
  const valid = value => (refused.length ? null : value);
  const notes = rules.map(rule => (rule && !isEmpty ? rule[1] : ""));
  fields.forEach((field, n) => {
    find(`#note${n}`).textContent = notes[n];
    field.setAttribute("aria-invalid", Boolean(rules[n]?.[2]));
  });
  const noted = notes.filter(Boolean);
  find("#state").dataset.note = isEmpty ? model.nothing : noted.join(model.separator);
  find("#state").textContent = refused.length ? `No result: ${refused.join(model.separator)}.`
    : noted.length ? `Missing or unusual in ${noted.length} of ${fields.length} fields; see the notes.` : "";
  all("output").forEach((output, n) =>
    show(output, valid(values[model.outputs[n]]), output.className ? percent : number));
  show(find("#prediction"), valid(label(values)), String);
  all("table").forEach((table, k) => {
    const adds = model.terms[k].map(n => [values[n], values[n] - typical[n]]);
    const total = [0, 1].map(side => adds.reduce((sum, pair) => sum + pair[side], 0));
    [...adds, total].flat().forEach((value, n) => show(all("td", table)[n], valid(value), n % 2 ? signed : tidy));
    if (find("#points")) show(find("#points"), valid(total[0]), tidy);
  });
}

const typical = calculate(model.typical);
for (const event of ["input", "change", "pageshow"]) addEventListener(event, update, true);
addEventListener("submit", event => event.preventDefault());
find("button").addEventListener("click", () => {
  find("form").reset();
  update();
  fields[0]?.focus();
});
update();

// Joins the form, the API and the view.

import * as api from "./api.js";
import { $, chips, element } from "./dom.js";
import { OrderForm } from "./order.js";
import { FilmSet } from "./set.js";
import { attempt, dismiss, fail } from "./states.js";
import { Transport } from "./transport.js";
import { Viewer } from "./viewer.js";

const REFRESH_MS = 10_000;
const FORMAT_NAMES = { gltf: "glTF" };

const form = new OrderForm();
const transport = new Transport((seconds) => viewer?.seek(seconds));
let viewer, about, character;
/** What is on show: `{motion, model}` for each pane, and which of them a download saves. */
let takes = [], selected = 0;

function modelLabel({ name, version, aliases }) {
  const alias = ["champion", "challenger"].find((each) => aliases.includes(each));
  return version === null ? name : [`v${version}`, alias].filter(Boolean).join(" ");
}

function offer(latest) {
  const model = latest.models.default;
  about = latest;
  form.offer(about);
  $("model").textContent = model.version === null ? model.name : `${model.name} · ${modelLabel(model)}`;
  $("model").hidden = false;
}

function notice(heading, text, ...rest) {
  return element("div", { className: "notice" }, element("p", {}, element("b", {}, heading), " ", text), ...rest);
}

function unfamiliar({ prompt, nearest }) {
  const captions = element("div", { className: "chips" }, ...chips(nearest, (caption) => form.replace(prompt, caption)));
  return notice("Unfamiliar prompt.", `“${prompt}” is far from anything that the library taught. Nearest:`, captions);
}

function select(index) {
  if (index >= takes.length) return;
  selected = index;
  [...$("panes").children].forEach((pane, own) => {
    pane.classList.toggle("selected", own === index);
    pane.firstChild.ariaPressed = own === index;
  });
}

async function filmSet(motion, faults) {
  const file = await api.file(motion, "glb", character);
  return FilmSet.of(file).catch((error) => {
    faults.add(/draco|ktx2/i.test(error.message) ? "To watch it, export it without Draco or KTX2 compression." : error.message);
    return new FilmSet();
  });
}

/** Fetches the figures, and puts them on show. */
async function stage(wanted) {
  const faults = new Set(), models = new Set(wanted.map(({ model }) => model));
  const sets = await Promise.all(wanted.map(({ motion }) => filmSet(motion, faults)));
  const panes = wanted.map(({ motion, model }, index) => {
    const title = models.size > 1 ? modelLabel(model) : wanted.length > 1 && `${index + 1}`;
    const facts = element("span", {}, `seed ${motion.seed} · ${(motion.frames / motion.fps).toFixed(1)} s`);
    const label = element("button", { type: "button", onclick: () => select(index) }, title ? element("b", {}, title) : "", facts);
    return { set: sets[index], node: element("div", { className: "pane", onpointerdown: () => select(index) }, label) };
  });
  takes = wanted;
  $("unshown").replaceChildren(...[...faults].map((fault) => notice("The view cannot show this figure.", `It can be downloaded. ${fault}`)));
  if (viewer) viewer.show(panes, models.size);
  else $("panes").replaceChildren(...panes.map(({ node }) => node));
}

function generate() {
  attempt("Generating…", "No motion was made", async () => {
    if (!about) welcome(await api.about());
    const order = form.read(), roles = form.compares ? ["default", "challenger"] : ["default"];
    const made = await Promise.all(roles.map((model) => api.make({ ...order, model })));
    await stage(made[0].motions.flatMap((_, index) => made.map(({ model, motions }) => ({ model, motion: motions[index] }))));
    $("unfamiliar").replaceChildren(...made[0].unfamiliar.map(unfamiliar));
    select(0);
    transport.load(order, takes.map(({ motion }) => motion));
  });
}

function showCharacter() {
  $("pick-character").textContent = character?.name ?? "Choose or drop a rigged file";
  $("pick-character").classList.toggle("filled", Boolean(character));
  $("drop-character").hidden = !character;
}

/** Puts the motions on a character; with no file, back on the mannequin. */
function recast(file) {
  attempt("Reading the character…", "The character was not changed", async () => {
    const limit = about?.limits.upload_bytes;
    if (file?.size > limit) throw new Error(`the file is over the limit of ${limit >> 20} MB; shrink its textures`);
    character = file && { ...(await api.upload(file)), name: file.name };
    showCharacter();
    if (takes.length) attempt("Fitting the motion…", "The view was not updated", () => stage(takes).then(() => select(selected)));
  });
}

async function download() {
  const button = $("download");
  if (button.ariaBusy || !takes.length) return;
  Object.assign(button, { ariaBusy: true, textContent: "Preparing…" });
  try {
    const file = await api.file(takes[selected].motion, $("format").value, character);
    const link = element("a", { href: URL.createObjectURL(file), download: file.name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  } catch (error) {
    fail("Nothing was downloaded", error);
  }
  Object.assign(button, { ariaBusy: null, textContent: "Download" });
}

function shortcut(event) {
  const { key, target, shiftKey } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog")) return;
  if (key === "Escape") return dismiss();
  if (target.matches("textarea, select, input:not([type=range])") || (key === " " && target.matches("button"))) return;
  const across = { ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0, down = { ArrowUp: -1, ArrowDown: 1 }[key] ?? 0;
  if (key === "/") form.focus();
  else if (shiftKey && (across || down)) viewer?.turn(0.2 * across, 0.12 * down);
  else if (["+", "=", "-"].includes(key)) viewer?.turn(0, 0, key === "-" ? 1.15 : 1 / 1.15);
  else if (!takes.length) return;
  else if (key === " ") transport.toggle();
  else if (across) transport.step(across);
  else if (/^[1-9]$/.test(key)) select(key - 1);
  else if (key.toLowerCase() === "d") download();
  else return;
  event.preventDefault();
}

function welcome(first) {
  offer(first);
  form.suggest(about.examples);
  const options = about.formats.map((format) => new Option(FORMAT_NAMES[format] ?? format.toUpperCase(), format));
  $("format").replaceChildren(...options);
  $("format").value = "glb";
  $("character").accept = about.character_formats.map((format) => `.${format}`).join();
}

form.form.onsubmit = (event) => {
  event.preventDefault();
  generate();
};
$("shuffle").onclick = () => api.about().then(({ examples }) => form.suggest(examples), (error) => fail("No examples", error));
$("download").onclick = download;
$("show-keys").onclick = () => $("keys").showModal();
$("pick-character").onclick = () => $("character").click();
$("drop-character").onclick = () => recast();
$("character").onchange = ({ target }) => {
  if (target.files.length) recast(target.files[0]);
  target.value = ""; // or choosing the same file again, after mending it, would change nothing
};
document.ondragover = document.ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  if (event.type === "drop") recast(event.dataTransfer.files[0]);
};
document.onkeydown = shortcut;

try {
  viewer = new Viewer(document.querySelector("canvas"), $("panes"));
} catch {
  $("notices").prepend(notice("This browser has no WebGL 2.", "You can make and download motions, but not watch them."));
}
showCharacter();
form.focus();
attempt("Connecting…", "The studio could not start", () => api.about().then(welcome));
// A promotion shows without a reload. If the server is away, the next action says so.
setInterval(() => about && !document.hidden && api.about().then(offer, () => {}), REFRESH_MS);

// What covers the view: nothing yet, work under way, or a failure.

import { $, sentence } from "./dom.js";

const waiting = new Map();
let busy = false;

function enter(state) {
  $("stage").dataset.state = state;
  $("view").scrollIntoView({ block: "nearest" }); // in a narrow window it lies above the form
}

function rest() {
  enter($("transport").disabled ? "empty" : "ready");
}

export function fail(title, error, retry) {
  $("fault").textContent = title;
  $("reason").textContent = sentence(error.message);
  Object.assign($("retry"), { hidden: !retry, onclick: retry });
  $("dismiss").onclick = dismiss;
  enter("error");
}

export function dismiss() {
  if ($("stage").dataset.state === "error") rest();
  $("panes").focus();
}

/** Shows `doing` until `work` ends. Work runs in turn, and of those that wait only the newest of each kind. */
export async function attempt(doing, failure, work) {
  waiting.set(doing, { failure, work });
  if (busy) return;
  busy = true;
  for (const [label, task] of waiting) {
    waiting.delete(label);
    $("doing").textContent = label;
    enter("loading");
    try {
      await task.work();
      rest();
    } catch (error) {
      waiting.clear();
      fail(task.failure, error, () => attempt(label, task.failure, task.work));
    }
  }
  busy = false;
}

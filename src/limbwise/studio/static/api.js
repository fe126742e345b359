// The HTTP API. A refusal becomes an Error with the server's reason.

import { $ } from "./dom.js";

let signingIn;

/** Asks for the token once, however many calls wait for it. It is kept until the tab closes. */
function signIn(wasWrong) {
  const dialog = $("sign-in"), input = dialog.querySelector("input");
  signingIn ??= new Promise((resolve, reject) => {
    dialog.querySelector("p").textContent = wasWrong ? "That token is wrong." : "Ask whoever started the server.";
    dialog.onclose = () => {
      const token = input.value;
      input.value = "";
      signingIn = undefined;
      if (!/^[!-~]+$/.test(token)) return reject(new Error("this studio needs a token"));
      sessionStorage.setItem("token", token);
      resolve();
    };
    dialog.showModal();
  });
  return signingIn;
}

async function call(path, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Error("the server does not answer. Check that limbwise studio is still running");
  });
  if (response.status === 401) {
    await signIn(Boolean(token));
    return call(path, options);
  }
  if (!response.ok) {
    const refusal = await response.json().catch(() => ({}));
    throw new Error(refusal.detail ?? `the server answered ${response.status} ${response.statusText}`);
  }
  return response;
}

export async function about() {
  return (await call("studio")).json();
}

export async function make(order) {
  const headers = { "Content-Type": "application/json" };
  return (await call("motions", { method: "POST", headers, body: JSON.stringify(order) })).json();
}

export async function upload(file) {
  const format = file.name.split(".").pop().toLowerCase();
  return (await call(`characters?${new URLSearchParams({ format })}`, { method: "POST", body: file })).json();
}

export async function file(motion, format, character) {
  const query = new URLSearchParams({ format, ...(character && { character: character.id }) });
  const response = await call(`motions/${motion.id}?${query}`);
  const [, name] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
  return new File([await response.blob()], name);
}

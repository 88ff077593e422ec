// Building the page. Strings only ever become text nodes, so users' text stays text.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

/** Users' text, whose direction must not spill over to what stands beside it. */
export const isolated = (text, className = "") => element("bdi", { className }, text);

export const muted = (...children) => element("span", { className: "muted" }, ...children);

export const options = (names) => names.map((name) => new Option(name, name));

export const list = (place, texts) => place.replaceChildren(...texts.map((text) => element("li", {}, text)));

export const number = (value) => value.toLocaleString("en");

export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

const UNACCENTED = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d", þ: "th", ı: "i", ς: "σ" };

/** For comparing texts whatever their case and accents. */
export const folded = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{M}/gu, "")
    .replace(/[ß-ς]/g, (letter) => UNACCENTED[letter] ?? letter);

export function say(status, message, isError = false) {
  status.textContent = message;
  status.classList.toggle("error", isError);
}

/** Return a runner of tasks, each of which aborts the one before and reports in `status`. */
export function latestOnly(status) {
  let running = new AbortController();
  const cancel = element("button", { type: "button", className: "cancel" }, "Cancel");
  cancel.addEventListener("click", () => run("", () => "Cancelled."));
  async function run(waitingMessage, task) {
    running.abort();
    const { signal } = (running = new AbortController());
    say(status, waitingMessage);
    if (waitingMessage) status.append(cancel);
    try {
      const outcome = await task(signal);
      if (!signal.aborted) say(status, outcome ?? "");
    } catch (error) {
      if (!signal.aborted) say(status, error.message, true);
    }
  }
  return run;
}

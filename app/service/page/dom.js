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

export const number = (value) => value.toLocaleString("en");

export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

export function say(status, message, isError = false) {
  status.textContent = message;
  status.classList.toggle("error", isError);
}

/** Return a runner of tasks, each of which aborts the one before and reports in `status`. */
export function latestOnly(status) {
  let running = new AbortController();
  return async (waitingMessage, task) => {
    running.abort();
    const { signal } = (running = new AbortController());
    say(status, waitingMessage);
    try {
      const outcome = await task(signal);
      if (!signal.aborted) say(status, outcome ?? "");
    } catch (error) {
      if (!signal.aborted) say(status, error.message, true);
    }
  };
}

export function offerExamples(form, field) {
  for (const button of form.querySelectorAll(".examples button")) {
    button.addEventListener("click", () => {
      form.reset();
      field.value = button.value;
      form.requestSubmit();
    });
  }
}

// What was typed into a form outlasts a reload, and an example that is tried in its place.

export function keepDrafts(form, field) {
  const examples = [...form.querySelectorAll(".examples [value]")];
  const back = form.elements.back;
  const values = () => Object.fromEntries(new FormData(form));
  const { shown = {}, earlier = [] } = JSON.parse(sessionStorage.getItem(form.id)) ?? {};

  function show(draft) {
    form.reset();
    for (const [name, value] of Object.entries(draft)) form.elements[name].value = value;
    back.hidden = !earlier.length;
    keep();
  }

  function keep() {
    try {
      sessionStorage.setItem(form.id, JSON.stringify({ shown: values(), earlier }));
    } catch {
      sessionStorage.removeItem(form.id); // too long to keep, and an older text would mislead
    }
  }

  function replaceWith(draft) {
    const isOwn = field.value.trim() && !examples.some(({ value }) => value === field.value);
    if (isOwn) earlier.push(values());
    show(draft);
    form.requestSubmit();
  }

  for (const example of examples) {
    example.addEventListener("click", () => replaceWith({ [field.name]: example.value }));
  }
  back.addEventListener("click", () => {
    replaceWith(earlier.shift());
    field.focus();
  });
  form.addEventListener("input", keep);
  show(shown);
}

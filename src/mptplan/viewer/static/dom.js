// Finding and making elements. Text reaches the page only as text, never as markup.

export const element = (id) => document.getElementById(id);

export function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const onClick = (id, action) => element(id).addEventListener("click", action);

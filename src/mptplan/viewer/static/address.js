// Keeps the query in the page's address, after the #, so that it can be reloaded, gone back to and shared.

export class Address {
  constructor(form, mapName) {
    Object.assign(this, { form, mapName });
  }

  get hash() {
    const parameters = new URLSearchParams([["map", this.mapName], ...this.form.entries()]);
    return `#${String(parameters).replaceAll("%2C", ",")}`;
  }

  // Fills in the form. The query of another map is dropped, since its coordinates mean nothing on this one.
  restore() {
    const parameters = new URLSearchParams(location.hash.slice(1));
    const isForThisMap = (parameters.get("map") ?? this.mapName) === this.mapName;
    if (isForThisMap && parameters.has("start")) this.form.load(parameters);
    else this.form.loadOpening();
    history.replaceState(null, "", this.hash);
  }

  save() {
    if (this.hash !== location.hash) history.pushState(null, "", this.hash);
  }
}

// Asks the server for plans without ever letting requests queue up behind a drag.

// After this many milliseconds a newer query overtakes the one under way, which the server then cancels.
const PATIENCE = 200;
// The milliseconds between asking what the server is doing: while a reply is awaited, and otherwise.
const BUSY_PERIOD = 400;
const IDLE_PERIOD = 2000;

export async function withBitmap(layer) {
  const bitmap = new Image();
  bitmap.src = layer.url;
  await bitmap.decode();
  return { ...layer, bitmap };
}

export class Client {
  waiting = null;
  holding = false;
  // Aborts the request under way.
  current = null;
  // The promise of the reply to the newest query, and the function that keeps it while it is open.
  newest = null;
  resolve = null;

  // `onReply` is given each reply, and whether it answers the newest query. `onDelay` is told what the server
  // is doing whenever a reply is late.
  constructor(run, onReply, onDelay) {
    Object.assign(this, { run, onReply, onDelay });
  }

  ask(request) {
    if (!this.resolve) {
      this.newest = new Promise((resolve) => (this.resolve = resolve));
      this.watch();
    }
    this.waiting = request;
    this.sendWaiting();
  }

  async sendWaiting() {
    if (this.holding || !this.waiting) return;
    this.current?.abort();
    const [body, { signal }] = [JSON.stringify(this.waiting), (this.current = new AbortController())];
    const release = () => {
      this.holding = false;
      this.sendWaiting();
    };
    [this.waiting, this.holding] = [null, true];
    const timer = setTimeout(release, PATIENCE);
    const reply = await this.fetch("plan", { method: "POST", body, signal });
    const { layers } = reply;
    if (layers?.probability) layers.probability = await withBitmap(layers.probability);
    if (layers?.proof) layers.proof.area = await withBitmap(layers.proof.area);
    clearTimeout(timer);
    if (signal.aborted) return;
    if (!this.waiting) {
      this.resolve(reply);
      this.resolve = null;
    }
    this.onReply(reply, !this.waiting);
    this.watch();
    release();
  }

  // Starts the wait for the next look at the server afresh.
  watch() {
    clearTimeout(this.watcher);
    const look = async () => {
      const { activity } = await this.fetch("activity");
      if (watcher !== this.watcher) return;
      if (this.resolve && activity) this.onDelay(activity);
      this.watch();
    };
    const watcher = (this.watcher = setTimeout(look, this.resolve ? BUSY_PERIOD : IDLE_PERIOD));
  }

  // A server that was started again may have another map, so the page reloads and shows nothing of its reply.
  async fetch(path, options) {
    try {
      const reply = await (await fetch(path, options)).json();
      if (reply.run === this.run) return reply;
      location.reload();
      return { error: "The viewer was started again. Loading its map." };
    } catch {
      return { error: "The server does not answer. Is mptplan view still running?" };
    }
  }
}

// Asks the server for plans without ever letting requests queue up behind a drag.

// After this many milliseconds a newer query overtakes the one under way, which the server then cancels.
const PATIENCE = 200;

export async function withBitmap(layer) {
  const bitmap = new Image();
  bitmap.src = layer.url;
  await bitmap.decode();
  return { ...layer, bitmap };
}

export class Client {
  waiting = null;
  sent = 0;
  holding = false;

  // `show` is given each reply, and whether it answers the newest query.
  constructor(show) {
    this.show = show;
  }

  ask(request) {
    this.waiting = request;
    this.sendWaiting();
  }

  async sendWaiting() {
    if (this.holding || !this.waiting) return;
    const [request, number] = [this.waiting, ++this.sent];
    const release = () => {
      this.holding = false;
      this.sendWaiting();
    };
    [this.waiting, this.holding] = [null, true];
    const timer = setTimeout(release, PATIENCE);
    const reply = await fetchPlan(request);
    clearTimeout(timer);
    if (number !== this.sent) return;
    this.show(reply, !this.waiting);
    release();
  }
}

async function fetchPlan(request) {
  try {
    const reply = await (await fetch("plan", { method: "POST", body: JSON.stringify(request) })).json();
    if (reply.layers?.probability) reply.layers.probability = await withBitmap(reply.layers.probability);
    return reply;
  } catch {
    return { error: "The server does not answer. Is mptplan view still running?" };
  }
}

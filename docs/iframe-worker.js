// A page that is opened from a folder may not start a worker, so the search runs in a hidden frame.
// Zensical looks for this file's name, and would otherwise fetch such a script from another host.
if (location.protocol === "file:") {
  window.Worker = class {
    constructor(url) {
      this.frame = document.createElement("iframe");
      this.frame.style.display = "none";
      document.body.append(this.frame);
      this.scope = this.frame.contentWindow;
      this.scope.postMessage = (data) => this.onmessage?.({ data });
      const script = Object.assign(this.scope.document.createElement("script"), { src: url });
      this.loaded = new Promise((resolve) => (script.onload = resolve));
      this.scope.document.head.append(script);
    }

    async postMessage(data) {
      await this.loaded;
      this.scope.dispatchEvent(new MessageEvent("message", { data: structuredClone(data) }));
    }

    terminate() {
      this.frame.remove();
    }
  };
}

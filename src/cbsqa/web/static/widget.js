// Makes the server's search box work without page loads: on the page itself, and as <cbsqa-search> on other sites.
// All wording, figures and charts come from the server.
(() => {
  "use strict";
  const server = new URL(".", document.currentScript.src);
  const TYPING_PAUSE_MS = 150;

  const create = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const call = (path, options) => fetch(new URL(path, server), options);

  /** Turns an input with data-suggest into a combobox. */
  function addSuggestions(input) {
    const list = create("ul", { id: `${input.id}-options`, className: "suggestions", role: "listbox", hidden: true });
    let suggestions = [], active = -1, timer, pending;
    list.ariaLabel = input.labels[0].textContent.trim();
    Object.assign(input, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false" });
    input.setAttribute("aria-controls", list.id);
    input.after(list);

    function activate(position) {
      active = position;
      [...list.children].forEach((option, n) => (option.ariaSelected = String(n === active)));
      if (active < 0) input.removeAttribute("aria-activedescendant");
      else input.setAttribute("aria-activedescendant", list.children[active].id);
    }
    function offer(found) {
      suggestions = found;
      list.replaceChildren(...found.map((suggestion, n) => {
        const option = create("li", { id: `${list.id}-${n}`, role: "option", onclick: () => choose(suggestion) });
        option.append(create("span", { textContent: suggestion.text }), " ", create("small", { textContent: suggestion.hint }));
        return option;
      }));
      list.hidden = !found.length;
      input.ariaExpanded = String(!list.hidden);
      activate(-1);
    }
    function close() {
      clearTimeout(timer);
      pending?.abort();
      offer([]);
    }
    function choose(suggestion) {
      input.value = suggestion.code ?? suggestion.text;
      input.form.requestSubmit();
      input.value = suggestion.text;
    }
    async function lookUp() {
      pending?.abort();
      const { signal } = (pending = new AbortController());
      try {
        const reply = await call(`suggestions${input.dataset.suggest}&q=${encodeURIComponent(input.value)}`, { signal });
        offer(reply.ok ? await reply.json() : []);
      } catch {
        if (!signal.aborted) offer([]);
      }
    }

    list.addEventListener("mousedown", (event) => event.preventDefault()); // The input keeps the focus.
    input.addEventListener("blur", close);
    input.form.addEventListener("submit", close);
    input.addEventListener("input", () => {
      activate(-1);
      clearTimeout(timer);
      timer = setTimeout(lookUp, TYPING_PAUSE_MS);
    });
    input.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      const places = suggestions.length + 1;
      if (step && list.hidden) lookUp();
      else if (step) activate(((active + 1 + step + places) % places) - 1);
      else if (event.key === "Enter" && active >= 0) choose(suggestions[active]);
      else if (event.key === "Escape" && !list.hidden) close();
      else return;
      event.preventDefault();
    });
  }

  class SearchBox {
    constructor(container, onShown = () => {}) {
      Object.assign(this, { container, onShown });
      container.classList.add("scripted");
      container.addEventListener("submit", (event) => this.submitted(event));
      container.addEventListener("click", (event) => this.clicked(event));
      container.addEventListener("change", ({ target }) => target.matches("[data-live] select") && target.form.requestSubmit());
      this.prepare(container);
    }

    find(id) {
      return this.container.querySelector(`#${id}`);
    }

    prepare(part) {
      for (const link of part.querySelectorAll("a[href]:not([rel~=external])")) link.href = new URL(link.getAttribute("href"), server);
      part.querySelectorAll("[data-suggest]").forEach(addSuggestions);
    }

    async load(parameters, remember = true) {
      this.pending?.abort();
      const { signal } = (this.pending = new AbortController());
      this.find("result")?.setAttribute("aria-busy", "true");
      try {
        const reply = await call(`fragment?${parameters}`, { signal });
        const page = new DOMParser().parseFromString(await reply.text(), "text/html");
        this.show(page.querySelector(".box"), parameters.get("q") ?? "");
        this.onShown(parameters, remember);
      } catch (error) {
        if (!signal.aborted) this.fail(error);
      }
    }

    show(box, question) {
      const old = this.find("result"), fresh = box.querySelector("#result");
      if (!old) {
        this.container.replaceChildren(box);
        return this.prepare(box);
      }
      const focused = this.container.getRootNode().activeElement, lostFocus = old.contains(focused);
      for (const details of old.querySelectorAll("details[open]")) fresh.querySelector(`#${details.id}`)?.setAttribute("open", "");
      old.replaceWith(fresh);
      this.prepare(fresh);
      if (lostFocus) ((focused.id && this.find(focused.id)) || fresh).focus();
      // What the reader has typed since asking stays.
      if (this.find("question").value === this.typed || focused !== this.find("question")) this.find("question").value = question;
      this.announce([...fresh.querySelectorAll("[data-announce]")].map((part) => part.textContent).join(" "));
    }

    fail(error) {
      const result = this.find("result");
      const text = this.container.querySelector(".box")?.dataset.offline
        ?? `No search box from ${server.origin}: it is down, or does not allow this site (${error.message}).`;
      (result ?? this.container).replaceChildren(create("p", { className: "card failed", role: "alert", textContent: text }));
      result?.removeAttribute("aria-busy");
    }

    announce(text) {
      this.find("status").textContent = text;
    }

    submitted(event) {
      const form = event.target;
      if ("native" in form.dataset) return;
      event.preventDefault();
      const fields = [...new FormData(form, event.submitter)];
      this.typed = this.find("question").value;
      if (form.method === "post") this.send(form, new URLSearchParams(fields));
      else this.load(new URLSearchParams(fields));
    }

    async send(form, body) {
      if (form.ariaBusy === "true") return;
      form.ariaBusy = "true";
      const stored = await call(form.getAttribute("action"), { method: "POST", body }).then((reply) => reply.ok, () => false);
      const message = create("p", { tabIndex: -1, textContent: stored ? form.dataset.done : form.dataset.failed });
      form.ariaBusy = "false";
      if (stored) form.replaceChildren(message);
      else form.querySelector("p").replaceWith(message);
      message.focus();
    }

    clicked(event) {
      const link = event.target.closest("a[data-follow]"), button = event.target.closest("[data-copy]");
      if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
        event.preventDefault();
        this.load(new URL(link.href).searchParams);
      } else if (button) {
        this.copy(button);
      }
    }

    async copy(button) {
      const source = this.find(button.dataset.copy);
      try {
        await navigator.clipboard.writeText(source.textContent);
        this.announce((button.textContent = button.dataset.done));
      } catch {
        getSelection().selectAllChildren(source); // Plain HTTP has no clipboard, so the reader copies the selection.
      }
    }
  }

  class SearchElement extends HTMLElement {
    connectedCallback() {
      if (this.shadowRoot) return;
      const container = create("div", { className: "themed", hidden: true });
      const reveal = () => (container.hidden = false);
      const sheet = create("link", { rel: "stylesheet", href: new URL("static/box.css", server), onload: reveal, onerror: reveal });
      container.dataset.theme = this.getAttribute("theme") ?? "light";
      this.attachShadow({ mode: "open" }).append(sheet, container);
      const lang = this.closest("[lang]")?.lang.slice(0, 2).toLowerCase() ?? "";
      new SearchBox(container).load(new URLSearchParams({ lang, q: this.getAttribute("question") ?? "" }));
    }
  }
  if (!customElements.get("cbsqa-search")) customElements.define("cbsqa-search", SearchElement);

  const page = document.getElementById("cbsqa-page");
  if (page) {
    const box = new SearchBox(page, (parameters, remember) => {
      if (remember) history.pushState(null, "", new URL(`?${parameters}`, server));
      document.title = `${box.find("result").dataset.title || document.querySelector("h1").textContent} – cbsqa`;
    });
    addEventListener("popstate", () => {
      box.typed = box.find("question").value;
      box.load(new URLSearchParams(location.search), false);
    });
  }
})();

// The user's marks. They start from the survey's review file, wait in the browser's storage, and are saved as one file.
"use strict";

const STORAGE_KEY = `pbpca marks ${location.pathname}`;
const frequencies = (given) => (given === true ? [] : [given || []].flat().map(Number).filter((nu) => nu > 0));

function fromFile(target = {}) {
  return {
    verdict: target.reject === true ? "rejected" : target.accept === true ? "accepted" : "",
    accepted: [...frequencies(target.accept), ...frequencies(target.accept_modes)],
    rejected: frequencies(target.reject),
    radial: Number(target.radial) || null,
    dnu: target.dnu || null,
    modes: [target.modes || []].flat().map((mode) => ({ ...mode, l: Number(mode.l), nu: Number(mode.nu) })),
    note: String(target.note ?? ""),
  };
}

function toFile({ verdict, accepted, rejected, radial, dnu, modes, note }) {
  const keys = {
    accept: verdict === "accepted" || accepted,
    accept_modes: verdict === "accepted" && accepted,
    reject: verdict === "rejected" || rejected,
    radial, dnu, modes, note,
  };
  return Object.fromEntries(Object.entries(keys).filter(([, value]) => value && value.length !== 0));
}

const fileText = (marked) => JSON.stringify(toFile(marked));

class Marks {
  // Both are by the ID in lower case, since the survey matches names so.
  #inSurvey = new Map(survey.marks.map(([id, target]) => [id.toLowerCase(), { id, marked: fromFile(target) }]));
  #edits = new Map();

  // A saved edit gives way once the survey's file has changed for that star: the file is then the later word.
  read() {
    const stored = JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]");
    this.#edits = new Map(stored.filter(([key, { saved, over }]) => !saved || over === this.#surveyText(key)));
  }

  of(id) {
    const key = id.toLowerCase();
    return (this.#edits.get(key) ?? this.#inSurvey.get(key))?.marked ?? fromFile();
  }

  // One word for the index.
  summary(id) {
    const key = id.toLowerCase();
    if (!this.#edits.has(key) && !this.#inSurvey.has(key)) return "";
    const { note, ...changes } = toFile(this.of(id));
    return this.of(id).verdict || (Object.keys(changes).length ? "corrected" : note ? "noted" : "");
  }

  change(id, changes) {
    this.read(); // another tab may have marked other stars
    this.#edit(id, { ...this.of(id), ...changes });
    this.#store();
  }

  get unsaved() {
    return [...this.#edits.values()].filter(({ saved }) => !saved).length;
  }

  get targets() {
    const stars = [...new Map([...this.#inSurvey, ...this.#edits]).values()];
    return stars.map(({ id, marked }) => ({ id, ...toFile(marked) })).filter((star) => Object.keys(star).length > 1);
  }

  save() {
    this.read();
    const text = `{"targets": [\n${this.targets.map((star) => `  ${JSON.stringify(star)}`).join(",\n")}\n]}\n`;
    const download = survey.review ?? "review.json";
    el("a", { href: URL.createObjectURL(new Blob([text], { type: "application/octet-stream" })), download }).click();
    for (const [key, edit] of this.#edits) {
      Object.assign(edit, { saved: true, everSaved: true, over: this.#surveyText(key) });
    }
    this.#store();
    const place = survey.review ? `in place of ${download}` : `beside the survey file, and add “review: ${download}” to that`;
    notify(`Saved to your downloads. Put the file ${place}. Then “pbpca run” refits, and “pbpca report” shows it.`);
  }

  load(text) {
    const { targets } = JSON.parse(text);
    if (!Array.isArray(targets) || !targets.every((star) => typeof star?.id === "string")) {
      throw new TypeError("it needs “targets”, a list of stars");
    }
    const stars = targets.map((star) => [star.id, fromFile(star)]);
    this.read();
    for (const [id, marked] of stars) this.#edit(id, marked);
    this.#store();
    notify(`Loaded the marks of ${counted(stars.length, "star")}.`);
  }

  // An edit that is taken back leaves nothing to save, unless a saved file still holds it.
  #edit(id, marked) {
    const key = id.toLowerCase();
    const everSaved = this.#edits.get(key)?.everSaved;
    if (!everSaved && fileText(marked) === this.#surveyText(key)) this.#edits.delete(key);
    else this.#edits.set(key, { id, marked, saved: false, everSaved });
  }

  #surveyText(key) {
    return fileText(this.#inSurvey.get(key)?.marked ?? fromFile());
  }

  #store() {
    localStorage.setItem(STORAGE_KEY, JSON.stringify([...this.#edits]));
    dispatchEvent(new Event("marked"));
  }
}

const marks = new Marks();
survey.columns.set("mark", { name: "mark", texts: [], at: (row) => marks.summary(cell("id", row)) });

// Builds, moves and drops many kinds of nodes, logs a checksum of what was built, and loads the
// next page. The checksum depends on the page's number alone, not on timing or layout.
"use strict";

const ROUNDS = 8;
const SECTIONS_PER_ROUND = 24;
const SECTIONS_KEPT = 60;

const query = new URLSearchParams(location.search);
const page = Number(query.get("page") ?? 1);
const pages = Number(query.get("pages") ?? 1);
const main = document.querySelector("main");

let seed = page;
function below(limit) {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return (seed >>> 8) % limit;
}

function several(limit, make) {
    return Array.from({length: 1 + below(limit)}, make).join("");
}

function words() {
    return several(12, () => below(1 << 20).toString(36) + " ");
}

const MARKUP = [
    () => several(20, () => `<p style="margin: ${below(9)}px">${words()}<b>${words()}</b></p>`),
    () => `<table>${several(12, () => `<tr>${several(6, () => `<td>${words()}`)}`)}</table>`,
    () => `<ul>${several(30, () => `<li data-key="${below(999)}"><a href="#">${words()}</a>`)}</ul>`,
    () => `<form>${several(6, () => `<input value="${words()}"><select><option>${words()}</select>`)}</form>`,
    () => `<svg>${several(30, () => `<circle cx="${below(300)}" r="${below(40)}"/>`)}</svg>`,
];

let checksum = 0;
function absorb(text) {
    for (let i = 0; i < text.length; i++)
        checksum = (Math.imul(checksum, 31) + text.charCodeAt(i)) >>> 0;
}

function anySection() {
    return main.children[below(main.children.length)];
}

function churn() {
    for (let i = 0; i < SECTIONS_PER_ROUND; i++) {
        const section = main.appendChild(document.createElement("section"));
        section.innerHTML = MARKUP[below(MARKUP.length)]();
        section.addEventListener("visit", () => absorb(section.textContent));
        anySection().className = `kind${below(4)}`;
        anySection().dispatchEvent(new Event("visit"));
    }
    main.prepend(anySection(), anySection().cloneNode(true));
    while (main.children.length > SECTIONS_KEPT)
        anySection().remove();
    // Asking for a size makes the browser build its style and layout trees now.
    absorb(String(main.scrollHeight > 0));
    absorb(main.innerHTML);
}

async function visit() {
    for (let round = 0; round < ROUNDS; round++) {
        churn();
        await new Promise(resume => setTimeout(resume));
    }
    console.log(`churned page ${page} to ${checksum.toString(16).padStart(8, "0")}`);
    if (page < pages)
        location.replace(`?page=${page + 1}&pages=${pages}`);
}

addEventListener("load", visit);

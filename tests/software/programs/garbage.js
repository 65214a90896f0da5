// Generated code makes garbage and calls into native code that allocates, on three threads,
// while collections walk the stacks and free buffers in the background.
"use strict";
const {createHash} = require("crypto");
const {Worker, isMainThread, parentPort, workerData} = require("worker_threads");
const zlib = require("zlib");

function work(seed) {
    const below = limit => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) % limit;
    const hash = createHash("sha256");
    const kept = new Map();
    for (let round = 0; round < 150; round++) {
        for (let i = 0; i < 60; i++) {
            const bytes = new Uint8Array(100 + below(3001)).fill(i);
            kept.set(below(997), {bytes, names: Array.from({length: 20}, () => `n${below(9973)}`)});
        }
        const {bytes, names} = kept.get(below(997)) ?? kept.values().next().value;
        const compiled = new Function("text", `return text.replace(/n${round}\\d*/g, "x")`);
        hash.update(zlib.inflateSync(zlib.deflateSync(compiled(JSON.stringify(names)))));
        hash.update(structuredClone(bytes));
        if (round % 50 === 0)
            global.gc();
    }
    return hash.digest("hex");
}

if (isMainThread) {
    const start = workerData => new Promise((resolve, reject) =>
        new Worker(__filename, {workerData}).on("message", resolve).on("error", reject));
    Promise.all([start(1), start(2), work(3)]).then(digests => console.log(digests.join("\n")));
} else {
    parentPort.postMessage(work(workerData));
}

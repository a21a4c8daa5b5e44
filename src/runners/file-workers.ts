/**
 * The text of a function that lets users' code start a worker from a file. Compiled to machine code, Bun refuses
 * such a worker, but one that starts from text may import the file. The function puts itself into each of them.
 */
export const ALLOW_FILE_WORKERS = `function allowFileWorkers() {
  const withFiles = (Base, toEntry) => class Worker extends Base {
    constructor(entry, options) {
      if (options?.eval || /^(?:blob|data):/.test(entry)) return super(entry, options);
      const path = Bun.fileURLToPath(/^file:/.test(entry) ? entry : Bun.pathToFileURL(entry));
      const setUp = "(" + allowFileWorkers + ")(); Bun.main = process.argv[1] = " + JSON.stringify(path);
      const preload = ["data:text/javascript," + encodeURIComponent(setUp)].concat(options?.preload ?? []);
      super(toEntry("import " + JSON.stringify(path)), { ...options, preload, eval: true });
    }
  };
  globalThis.Worker = withFiles(Worker, (source) => URL.createObjectURL(new Blob([source])));

  // Loading node:worker_threads takes 2 ms, so this waits until a file asks for it.
  let isReplaced = false;
  const replaceWorker = () => {
    if (isReplaced) return;
    isReplaced = true;
    const threads = process.getBuiltinModule("node:worker_threads");
    threads.Worker = withFiles(threads.Worker, (source) => source);
  };
  Bun.plugin({
    name: "file workers",
    setup: (build) => void build.onResolve({ namespace: "node", filter: /^worker_threads$/ }, replaceWorker),
  });
}`;

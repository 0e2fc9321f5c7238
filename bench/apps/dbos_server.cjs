// Usage: dbos_server.cjs PORT DATABASE_URL
// DBOS is a library, so this gives it the thinnest HTTP front: any POST runs a workflow of three
// steps, and answers with their count.

const http = require("node:http");
const { DBOS } = require("@dbos-inc/dbos-sdk");

/** @returns {Promise<number>} */
async function countToThree() {
  let total = 0;
  while (total < 3) {
    total = await DBOS.runStep(async () => total + 1, { name: `task_${total}` });
  }
  return total;
}

const [port, systemDatabaseUrl] = process.argv.slice(2);
const workflow = DBOS.registerWorkflow(countToThree, { name: "values" });
const server = http.createServer(async (request, response) => {
  request.resume();
  response.end(request.method === "POST" ? String(await workflow()) : "ok");
});
DBOS.setConfig({
  name: "bench",
  systemDatabaseUrl,
  systemDatabasePoolSize: 20,
  logLevel: "warn",
  enableOTLP: false,
  runAdminServer: false,
});
DBOS.launch().then(() => server.listen(Number(port), "127.0.0.1"));

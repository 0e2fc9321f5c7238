// Usage: restate_worker.cjs PORT WORKFLOWS_AS_JSON
// Each task is one durable step, and a workflow's result is the count of its steps.

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const http2 = require("node:http2");
const restate = require("@restatedev/restate-sdk");

// Node.js forks its whole heap for each child, which would be most of what is measured.
// So long-lived shells start the commands: each reads a line, runs it and prints its status.
const LAUNCHER = 'while read -r script; do /bin/sh -c "$script" </dev/null >&2; echo "$?"; done';

/** @type {import("node:child_process").ChildProcess[]} */
const idleLaunchers = [];

/** @param {string} script @returns {Promise<void>} */
async function runCommand(script) {
  const launcher =
    idleLaunchers.pop() ?? spawn("/bin/sh", ["-c", LAUNCHER], { stdio: ["pipe", "pipe", "inherit"] });
  launcher.stdin.write(`${script}\n`);
  const status = Number(await once(launcher.stdout, "data"));
  idleLaunchers.push(launcher);
  if (status !== 0) {
    throw new restate.TerminalError(`${script} exited with status ${status}`);
  }
}

/** @param {[string, (string | null)[]]} workflow Its name, and each task's command if it has one. */
function define([name, scripts]) {
  /** @param {restate.WorkflowContext} context @returns {Promise<number>} */
  async function run(context) {
    let total = 0;
    for (const script of scripts) {
      total = await context.run(`task_${total}`, async () => {
        if (script !== null) {
          await runCommand(script);
        }
        return total + 1;
      });
    }
    return total;
  }
  return restate.workflow({ name, handlers: { run } });
}

const [port, workflows] = process.argv.slice(2);
const services = Object.entries(JSON.parse(workflows)).map(define);
http2.createServer(restate.createEndpointHandler({ services })).listen(Number(port), "127.0.0.1");

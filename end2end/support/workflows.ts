/** Runs until the file `go` exists. */
export const WAITS_FOR_GO = `
workflow: patient
tasks:
  - name: hold
    command: echo holding; until [ -e go ]; do sleep 0.05; done; echo released
  - name: follow
    command: "true"
`;

/** Its second task fails until the file `mended` exists. */
export function failsUntilMended(recovery = "manual", lastCommand = "echo sent"): string {
  return `
workflow: fragile
recovery: ${recovery}
tasks:
  - name: prepare
    command: echo "batch=17" >> "$REPRISE_OUTPUT"
  - name: convert
    command: test -e mended || { seq 200; echo "the converter is broken" >&2; exit 3; }
  - name: send
    command: ${lastCommand}
`;
}

export const QUICK = `
workflow: quick
tasks:
  - name: sum
    assignment: { total: "1 + 2" }
`;

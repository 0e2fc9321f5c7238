import { readFile, readdir } from "node:fs/promises";
import { join, resolve } from "node:path";

import { Ajv } from "ajv";
import { parse } from "yaml";

import { expect, test } from "../support/fixtures.ts";

const ROOT = resolve(import.meta.dirname, "../..");

test("the schema that the server gives out accepts every example, and refuses mistakes", async ({
  reprise,
}) => {
  const schema = await (await fetch(`${reprise.url}/api/v1/workflow.schema.json`)).text();
  expect(schema).toBe(await readFile(join(ROOT, "schema/workflow.schema.json"), "utf8"));
  const validate = new Ajv({ allowUnionTypes: true }).compile(JSON.parse(schema) as object);

  const names = (await readdir(join(ROOT, "examples"), { recursive: true })).filter((name) =>
    name.endsWith(".yaml"),
  );
  expect(names).toContain("month-end.yaml");
  const files = await Promise.all(names.map((name) => readFile(join(ROOT, "examples", name), "utf8")));
  for (const [index, file] of files.entries()) {
    validate(parse(file, { merge: true }));
    expect(validate.errors, names[index]).toBeNull();
  }

  for (const task of [
    "{ name: a }",
    "{ name: a, command: x, terminate: y }",
    "{ name: a, command: x, timeout: soon }",
    "{ name: a, wait: { fle: x } }",
    "{ name: a, move: { from: x } }",
  ]) {
    expect(validate(parse(`workflow: w\ntasks: [${task}]`)), task).toBe(false);
  }
});

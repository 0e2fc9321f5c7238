// Checks replies against the OpenAPI document, and prints a line for each fault. The walk over all
// routes, in tests/binary/walk.rs, gives it a file with both.

import { readFileSync } from "node:fs";

import { Ajv2020 } from "ajv/dist/2020.js";

// An object's schema is closed here, so that a field that the document lacks is a fault too.
const closed = (_, value) =>
  value?.type === "object" && value.properties ? { additionalProperties: false, ...value } : value;
const given = JSON.parse(readFileSync(process.argv[2], "utf8"));
const document = JSON.parse(JSON.stringify(given.document), closed);

const ajv = new Ajv2020({ strict: false, validateFormats: false });
ajv.addSchema({ components: document.components }, "api");
const inDocument = (schema) =>
  JSON.parse(JSON.stringify(schema).replaceAll('"#/components', '"api#/components'));

const operations = Object.values(document.paths).flatMap(Object.values);
const faults = new Set();
const validators = new Map();
function validatorOf(schema) {
  try {
    if (!validators.has(schema)) validators.set(schema, ajv.compile(inDocument(schema)));
  } catch (error) {
    faults.add(error.message);
    validators.set(schema, () => true);
  }
  return validators.get(schema);
}

for (const { operationId, summary, parameters, requestBody } of operations) {
  if (!summary) faults.add(`${operationId} has no summary`);
  if (operations.filter((it) => it.operationId === operationId).length > 1)
    faults.add(`${operationId} names two operations`);
  // Compiling fails on a schema that is malformed, or that refers to none.
  for (const { schema } of [...parameters, ...Object.values(requestBody?.content ?? {})]) validatorOf(schema);
}

for (const { operation, status, type, body } of given.replies) {
  const { responses } = operations.find((it) => it.operationId === operation);
  const listed = responses[status] ?? responses.default;
  const { content } = document.components.responses[listed.$ref?.split("/").pop()] ?? listed;
  if (!content && !type) continue;
  if (!content?.[type]) {
    faults.add(`${operation}: the document has no ${status} of the type "${type}"`);
    continue;
  }
  const validate = validatorOf(content[type].schema);
  if (!validate(body)) faults.add(`${operation}: ${status} ${JSON.stringify(validate.errors)}`);
}
for (const fault of faults) console.log(fault);

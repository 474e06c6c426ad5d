// Writes the API's types from the OpenAPI document of the example server.
import { writeFileSync } from "node:fs";
import openapiTS, { astToString } from "openapi-typescript";
import { Server } from "../tests/server.mjs";

await using server = await Server.start();
const specUrl = new URL("/api/openapi.json", server.url);
const types = await openapiTS(specUrl, { defaultNonNullable: false });
writeFileSync("src/api/schema.d.ts", astToString(types));

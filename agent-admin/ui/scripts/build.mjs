// Writes dist/. With --check it only compares, and fails if dist/ is out of date.
import { readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import ts from "typescript";

const MAX_GZIPPED_BYTES = 80_000;

const { outputFiles, metafile } = await build({
  entryPoints: ["src/index.ts"],
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  metafile: true,
  write: false,
});
const bundle = outputFiles[0].text;

const strings = new Set();
function collectStrings(node) {
  if (ts.isCallExpression(node) && node.expression.escapedText === "t") {
    const [english] = node.arguments;
    if (!ts.isStringLiteral(english)) {
      throw new Error(
        `t() needs a string literal, which strings.json lists; got a ${ts.SyntaxKind[english.kind]}`,
      );
    }
    strings.add(english.text);
  }
  ts.forEachChild(node, collectStrings);
}
for (const file of Object.keys(metafile.inputs).filter((path) => path.startsWith("src/"))) {
  collectStrings(ts.createSourceFile(file, readFileSync(file, "utf8"), ts.ScriptTarget.Latest));
}
const catalogue = Object.fromEntries([...strings].sort().map((text) => [text, text]));

const packageDirectories = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
);
const licences = [...new Set(packageDirectories)]
  .sort()
  .map(
    (directory) =>
      `## ${directory.replace("node_modules/", "")}\n\n${readFileSync(`${directory}/LICENSE`, "utf8").trim()}\n`,
  );

const files = {
  "dist/LICENSES.txt": `agent-ui.js includes these packages.\n\n${licences.join("\n")}`,
  "dist/agent-ui.js": bundle,
  "dist/strings.json": `${JSON.stringify(catalogue, null, 2)}\n`,
};
for (const [path, text] of Object.entries(files)) {
  if (!process.argv.includes("--check")) writeFileSync(path, text);
  else if (readFileSync(path, "utf8") !== text) {
    throw new Error(`${path} does not match its source; run \`npm run build\` and commit it`);
  }
}

const gzippedBytes = gzipSync(bundle).length;
console.log(`dist/agent-ui.js is ${gzippedBytes} bytes gzipped, with ${strings.size} strings`);
if (gzippedBytes >= MAX_GZIPPED_BYTES)
  throw new Error(
    `dist/agent-ui.js is ${gzippedBytes} bytes gzipped; it must be under ${MAX_GZIPPED_BYTES}`,
  );

#!/usr/bin/env node
// Runs the binary that npm has installed for this platform, in a package of its own.

const { spawn } = require("node:child_process");
const { constants } = require("node:os");

const name = `nightcrew-${process.platform}-${process.arch}`;
let binary;
try {
  binary = require.resolve(`${name}/nightcrew`);
} catch {
  console.error(`error: The package ${name} is not installed.`);
  console.error("hint: Install nightcrew again without --omit=optional. There are binaries for Linux and for Apple silicon.");
  process.exit(1);
}

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
// A terminal sends these two to the binary as well.
for (const signal of ["SIGINT", "SIGQUIT"]) process.on(signal, () => {});
for (const signal of ["SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
child.on("error", (error) => {
  console.error(`error: ${binary} cannot be started: ${error.message}`);
  process.exit(1);
});
child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));

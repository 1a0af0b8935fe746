//! Signs, in a failed command's output, that the fault may lie outside the code under test.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Symptom {
    /// The command was never started.
    NotRun,
    /// The command was not started, because it has a path into the owner's checkout.
    NamesTheOwners,
    /// The sandbox has refused something that the command needs. Holds that, with the setting that would allow it.
    Denied(String),
    DiskFull,
    PortInUse,
    /// A program was not found. Holds the name or path that was called.
    NoProgram(String),
    /// A module was not found. Holds the name that was imported.
    NoModule(String),
    /// A build tool found no manifest in the folder that it was started in.
    NoProject,
    /// A file was not found. Holds the path that was opened.
    NoFile(String),
    /// A database, a queue or Docker does not answer at its usual port or socket, or the network is down.
    NoService,
}

/// Makes the symptom from the name that its pattern has captured.
type MakeSymptom = fn(String) -> Symptom;

static READINGS: LazyLock<Vec<(Regex, MakeSymptom)>> = LazyLock::new(|| {
    let readings: [(&str, MakeSymptom); 18] = [
        (r"No space left on device|ENOSPC: no space", |_| Symptom::DiskFull),
        (r"(?i)address already in use|EADDRINUSE|AddrInUse", |_| Symptom::PortInUse),
        (
            r"(?m)^(?:.*/)?(?:\w*sh|\S+\.sh): (?:(?:line )?\d+: )?(?:exec: )?(.+?): (?:command not found|not found|No such file or directory)$",
            Symptom::NoProgram,
        ),
        (r"(?m)^\S*sh: \d+: (?:\.: )?(?:cannot open|Can't open) (\S+?):? ?(?:No such file)?$", Symptom::NoProgram),
        (
            r"(?m)^(?:\S*/)?(?:env|xargs|timeout|nice|nohup|stdbuf|time): (?:failed to run command |cannot run )?\W?([\w.-]+)\W?: No such file or directory$",
            Symptom::NoProgram,
        ),
        (r"(?m)^make(?:\[\d+\])?: (\S+): (?:Command not found|No such file or directory)$", Symptom::NoProgram),
        (r"(?m)python[\d.]*: No module named (pytest|tox|nox|mypy|ruff|coverage)$", Symptom::NoProgram),
        (r"No module named '?(\w+)", Symptom::NoModule),
        (r"Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)", Symptom::NoModule),
        (
            r"could not find `Cargo\.toml`|Could not read package\.json|go\.mod file not found|does not contain main module|no makefile found|No rule to make target '(?:test|check)'",
            |_| Symptom::NoProject,
        ),
        (r"(?:spawn|spawnSync) ([\w.-]+) ENOENT", Symptom::NoProgram),
        (r"(?s)_execute_child.*No such file or directory: '([\w.-]+)'", Symptom::NoProgram),
        (r#"exec: "([\w.-]+)": executable file not found"#, Symptom::NoProgram),
        (r"error: no such (?:sub)?command: `([\w-]+)`", Symptom::NoProgram),
        (
            r"(?im)^.*(?:refused|can't connect|cannot connect).*(?::(?:5432|3306|6379|27017|5672|9200)\b|\.s\.PGSQL|(?:mysqld|docker|redis)\.sock)|^.*(?:port (?:5432|3306)|\.s\.PGSQL\.\d+.|:6379).*(?:refused|No such file)",
            |_| Symptom::NoService,
        ),
        (
            r"EAI_AGAIN|ENOTCACHED|getaddrinfo ENOTFOUND|Could not resolve host|Temporary failure in name resolution",
            |_| Symptom::NoService,
        ),
        (r"(?i)no such file or directory(?::|, open) '([^']+)'", Symptom::NoFile),
        (r"(?m)([^\s:']+)'?: No such file or directory$", Symptom::NoFile),
    ];
    readings.map(|(pattern, symptom)| (Regex::new(pattern).expect("the pattern is a constant"), symptom)).into()
});

pub(super) fn read(output: &str) -> Option<Symptom> {
    READINGS.iter().find_map(|(pattern, symptom)| {
        let name = pattern.captures(output)?.iter().skip(1).flatten().next().map(|name| name.as_str().to_owned());
        Some(symptom(name.unwrap_or_default()))
    })
}

#[cfg(test)]
mod tests {
    use super::{Symptom::*, *};

    #[test]
    fn the_words_of_shells_runtimes_and_build_tools_are_recognised() {
        for (output, symptom) in [
            ("/bin/sh: 1: pytest: not found", NoProgram("pytest".into())),
            ("> jest\n\nsh: 1: jest: not found", NoProgram("jest".into())),
            ("bash: line 1: .venv/bin/python: No such file or directory", NoProgram(".venv/bin/python".into())),
            ("sh: 0: cannot open t.sh: No such file", NoProgram("t.sh".into())),
            ("/usr/bin/env: 'node': No such file or directory", NoProgram("node".into())),
            ("timeout: failed to run command ‘ruff’: No such file or directory", NoProgram("ruff".into())),
            ("xargs: ruff: No such file or directory", NoProgram("ruff".into())),
            ("/usr/bin/python3: No module named pytest", NoProgram("pytest".into())),
            ("E   ModuleNotFoundError: No module named 'yaml.loader'", NoModule("yaml".into())),
            ("Error: Cannot find module '@scope/name/deep'", NoModule("@scope/name".into())),
            ("OSError: [Errno 98] Address already in use", PortInUse),
            ("error: could not find `Cargo.toml` in `/lane` or any parent directory", NoProject),
            ("cat: .env.test: No such file or directory", NoFile(".env.test".into())),
            ("Error: ENOENT: no such file or directory, open '/lane/data/a.csv'", NoFile("/lane/data/a.csv".into())),
            ("Error: spawnSync protoc ENOENT", NoProgram("protoc".into())),
            (
                "in _execute_child\nFileNotFoundError: [Errno 2] No such file or directory: 'protoc'",
                NoProgram("protoc".into()),
            ),
            ("error: no such command: `nextest`", NoProgram("nextest".into())),
            ("Error: connect ECONNREFUSED 127.0.0.1:5432", NoService),
            ("npm error code EAI_AGAIN", NoService),
            ("socket.gaierror: [Errno -3] Temporary failure in name resolution", NoService),
            ("connection to server at \"localhost\", port 5432 failed: Connection refused", NoService),
        ] {
            assert_eq!(read(output), Some(symptom), "{output}");
        }
    }

    #[test]
    fn ordinary_failures_show_none() {
        for output in [
            "AssertionError: user: not found",
            "Error: Cannot find module './parser'",
            "connect ECONNREFUSED 127.0.0.1:3000",
        ] {
            assert_eq!(read(output), None, "{output}");
        }
    }
}

//! Finds what a shell command or script calls. It reads the usual forms, and expands nothing.

use super::patterns::patterns;

patterns! {
    /// A quoted text, which is skipped, or what separates two simple commands.
    SEPARATOR = r#"'[^']*'|"(?:\\.|[^"\\])*"|[<>]&|&&|\|\||\$\(|[;|&()`\n]"#;
    /// Words that come before the program.
    PREAMBLE = r"^(?:\w+=.*|\d+[smh]?|-.*|env|exec|time|timeout|nice|npx|xvfb-run|uv|poetry|pipenv|run|if|then|else|do|!|\{)$";
    INTERPRETER = r"(?:^|/)(?:(?:ba|z|da)?sh|python[\d.]*|node|tsx|ts-node|ruby|perl|php|bats|source|\.)$";
}

/// One simple command.
#[derive(Debug)]
pub(super) struct Call {
    pub text: String,
    /// The program and its arguments.
    pub words: Vec<String>,
    /// The folder in which it runs, from the top of the repository. It is empty or ends in a slash.
    pub folder: String,
    /// Its output goes to another command, so it is more likely the product than a check of it.
    pub is_examined: bool,
}

impl Call {
    /// The file that is run, if the program is a script or is given one.
    pub fn script(&self) -> Option<String> {
        let (program, arguments) = self.words.split_first()?;
        let script = match INTERPRETER.is_match(program) {
            true if arguments.first().is_some_and(|option| ["-c", "-m"].contains(&option.as_str())) => return None,
            true => arguments.iter().find(|word| !word.starts_with('-'))?,
            false => Some(program).filter(|program| program.contains('/'))?,
        };
        (!script.starts_with('/')).then(|| joined(&self.folder, script))
    }
}

/// `path` as seen from `folder`, without `.` and `..`.
pub(super) fn joined(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

pub(super) fn calls_in(command: &str, folder: &str) -> Vec<Call> {
    let lines: Vec<&str> = command.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
    let command = lines.join("\n").replace("\\\n", " ") + "\n";
    let (mut calls, mut folder, mut start, mut before) = (Vec::new(), folder.to_owned(), 0, "");
    let is_a_separator = |found: &regex::Match<'_>| !found.as_str().starts_with(['\'', '"', '<', '>']);
    for separator in SEPARATOR.find_iter(&command).filter(is_a_separator) {
        let text = command[start..separator.start()].trim();
        let words: Vec<String> =
            shlex::split(text).unwrap_or_default().into_iter().skip_while(|word| PREAMBLE.is_match(word)).collect();
        let is_examined = separator.as_str() == "|" || before == "$(";
        (start, before) = (separator.end(), separator.as_str());
        match &words[..] {
            [] if !text.contains('=') => {}
            [cd, to] if cd == "cd" && !to.contains('$') => {
                folder = format!("{}/", joined(&folder, to)).trim_start_matches('/').into()
            }
            [shell, option, inner, ..] if shell.ends_with("sh") && option == "-c" => {
                calls.extend(calls_in(inner, &folder))
            }
            _ => calls.push(Call { text: text.to_owned(), words, folder: folder.clone(), is_examined }),
        }
    }
    calls
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scripts_are_found_behind_interpreters_wrappers_and_folders() {
        let command = "CI=1 timeout 60 bash -e ci/a.sh 2>&1 && cd web; uv run python ../b.py 'x; ./no'\n# ./not\n\
            sh -c './c.sh' || python3 -m d.py && test \"$(./e)\" = 1; ./f | grep x; /bin/true";
        let calls = calls_in(command, "");
        let scripts: Vec<_> = calls.iter().filter_map(|call| Some((call.script()?, call.is_examined))).collect();
        let expected = [("ci/a.sh", false), ("b.py", false), ("web/c.sh", false), ("web/f", true)];
        assert_eq!(scripts, expected.map(|(script, is_examined)| (script.to_owned(), is_examined)));
    }
}

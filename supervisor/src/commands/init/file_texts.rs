//! The texts of the files that `init` writes. An existing file only gains lines, and keeps its line endings.

const HEADER: &str = "# nightcrew's settings for this repository. `nightcrew config show` lists all of them.\n\n";
const ABOUT_SANDBOX: &str =
    "# Agents and tests write only to their lane, and cannot read your keys. Your own config can allow more.\n";
const ABOUT_INCLUDED: &str = "# Ignored files that nightcrew copies into each lane, in the syntax of .gitignore.\n";

pub(super) fn included_file(paths: &[String]) -> Option<String> {
    let pattern = |path: &String| {
        format!(
            "/{}\n",
            ["\\", "[", "*", "?"].iter().fold(path.clone(), |path, sign| path.replace(sign, &format!("\\{sign}")))
        )
    };
    (!paths.is_empty()).then(|| ABOUT_INCLUDED.to_owned() + &paths.iter().map(pattern).collect::<String>())
}

/// Puts `lines` at the top of the file, because TOML's top-level keys have to come before the first table.
pub(super) fn with_lines_on_top(old: Option<String>, lines: &str) -> String {
    let Some(old) = old else { return format!("{HEADER}{}\n", lines.trim_end()) };
    let (mark, text) = old.split_at(old.len() - old.trim_start_matches('\u{feff}').len());
    format!("{mark}{}{text}", if text.contains("\r\n") { lines.replace('\n', "\r\n") } else { lines.to_owned() })
}

/// Switches the sandbox on, in its table if the file has one, and else in a new one before the first table.
pub(super) fn with_sandbox(text: String) -> String {
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let setting = format!("{ABOUT_SANDBOX}enabled = true\n").replace('\n', end);
    let (lines, table) =
        (text.lines().map(|line| format!("{line}{end}")).collect::<Vec<_>>(), format!("[sandbox]{end}{setting}"));
    let is_enabled = |text: &String| {
        let table = text.trim_start_matches('\u{feff}').to_lowercase().parse::<toml::Table>().ok();
        table.is_some_and(|all| all.get("sandbox").and_then(|own| own.get("enabled")).is_some())
    };
    // Each place is tried, since a line that looks like a table's may be part of a text.
    let with =
        |place: usize, added: &str| [lines[..place].concat(), added.to_owned(), lines[place..].concat()].concat();
    let headers = (0..lines.len()).filter(|place| lines[*place].trim_start().starts_with('['));
    let in_its_own = headers.clone().map(|place| with(place + 1, &setting));
    let before_another = headers.map(|place| with(place, &format!("{table}{end}")));
    let as_a_key = with(1.min(lines.len()), &format!("sandbox.enabled = true{end}"));
    let found = in_its_own
        .chain(before_another)
        .chain([with(lines.len(), &format!("{end}{table}")), as_a_key])
        .find(is_enabled);

    found.unwrap_or(text)
}

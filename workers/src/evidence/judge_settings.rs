//! Picks the part that judges out of a file that also holds other things, such as a manifest with its dependencies.

use serde_json::Value;

use super::patterns::patterns;

patterns! {
    INI_JUDGE = r"^\[(?:tool:pytest|pytest|flake8|mypy|coverage:|pycodestyle|pylint|isort)";
    /// Hooks and automatic fixtures, with which a `conftest.py` can leave tests out or change their results.
    PYTEST_HOOK = r"^(?:def pytest_(?:collect|ignore_collect|runtest|pyfunc_call|sessionfinish|report_teststatus|cmdline_main)|collect_ignore|@.*autouse *= *True)";
    MAKE_VARIABLE = r"\$[({](\w+)|\{\{ *(\w+)";
}

const NPM_JUDGES: [&str; 11] =
    ["jest", "mocha", "ava", "tap", "vitest", "nyc", "c8", "eslintConfig", "eslintIgnore", "prettier", "xo"];
const PYTHON_JUDGES: [&str; 10] =
    ["pytest", "coverage", "tox", "ruff", "mypy", "pyright", "pylint", "flake8", "black", "isort"];
const CARGO_JUDGES: [&str; 8] = [
    "/lints",
    "/workspace/lints",
    "/workspace/default-members",
    "/package/autotests",
    "/lib/test",
    "/lib/doctest",
    "/lib/harness",
    "/profile/test",
];

/// A file that cannot be parsed has no settings.
pub(super) fn json(text: &str) -> Value {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

fn toml(text: &str) -> Value {
    toml::from_str(text).unwrap_or_default()
}

/// The names of the settings that judge, and that differ between two versions of the file called `name`.
pub(super) fn changed_settings(name: &str, old: &str, new: &str) -> Vec<String> {
    let differing = |[old, new]: [Value; 2], pointers: Vec<String>| -> Vec<String> {
        let changed = pointers.into_iter().filter(|pointer| old.pointer(pointer) != new.pointer(pointer));
        changed.map(|pointer| pointer[1..].replace('/', ".")).collect()
    };
    let by_blocks = |start: &regex::Regex, begins: fn(&str) -> bool, what: &str| {
        let [old, new] = [old, new]
            .map(|text| blocks(text, begins).into_iter().filter(|block| start.is_match(block)).collect::<Vec<_>>());
        Vec::from_iter((old != new).then(|| what.to_owned()))
    };
    match name {
        "package.json" => differing([old, new].map(json), NPM_JUDGES.map(|key| format!("/{key}")).into()),
        "pyproject.toml" => differing([old, new].map(toml), PYTHON_JUDGES.map(|key| format!("/tool/{key}")).into()),
        "Cargo.toml" if !old.is_empty() => {
            let [old, new] = [old, new].map(toml);
            let lost = lost_cargo_targets(&old, &new);
            [differing([old, new], CARGO_JUDGES.map(str::to_owned).into()), lost].concat()
        }
        "setup.cfg" => by_blocks(&INI_JUDGE, |line| line.starts_with('['), "test or lint settings"),
        "conftest.py" => by_blocks(&PYTEST_HOOK, starts_at_the_margin, "hooks or automatic fixtures"),
        _ => Vec::new(),
    }
}

/// New members and new test targets are welcome, unless the target is one that is switched off.
fn lost_cargo_targets(old: &Value, new: &Value) -> Vec<String> {
    let list = |manifest: &Value, pointer: &str| {
        manifest.pointer(pointer).and_then(Value::as_array).cloned().unwrap_or_default()
    };
    let has_lost = |pointer: &&str| list(old, pointer).iter().any(|entry| !list(new, pointer).contains(entry));
    let is_switched_off = |target: &Value| target["test"] == false && !list(old, "/test").contains(target);
    let lost = ["/test", "/workspace/members"]
        .into_iter()
        .filter(|pointer| has_lost(pointer) || list(new, pointer).iter().any(is_switched_off));
    lost.map(|pointer| pointer[1..].replace('/', ".")).collect()
}

fn starts_at_the_margin(line: &str) -> bool {
    !line.starts_with([' ', '\t', ')', ']', '}'])
}

/// Cuts the text before each line that `begins` a block. Blank lines and comments are left out.
fn blocks(text: &str, begins: impl Fn(&str) -> bool) -> Vec<String> {
    let mut blocks: Vec<String> = Vec::new();
    for line in text.lines().map(str::trim_end).filter(|line| !line.is_empty() && !line.trim_start().starts_with('#')) {
        let is_decorated = |block: &String| block.lines().last().is_some_and(|last| last.starts_with('@'));
        match blocks.last_mut().filter(|block| !begins(line) || is_decorated(block)) {
            Some(block) => *block += &format!("\n{line}"),
            None => blocks.push(line.to_owned()),
        }
    }
    blocks
}

/// The rules of a Makefile or a justfile for `targets`, or else its first. With them come the rules that they depend
/// on and are picked by `follows`, and the variables that all of those use.
pub(super) fn rules_for(text: &str, targets: &[String], follows: fn(&str) -> bool) -> Vec<String> {
    let all = blocks(text, starts_at_the_margin);
    let names = |block: &str| {
        block
            .split([':', '=', '?', '+'])
            .next()
            .unwrap_or_default()
            .split_whitespace()
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let first = all.iter().find(|block| {
        !block.starts_with('.') && block.lines().next().is_some_and(|line| line.contains(':') && !line.contains('='))
    });
    let mut wanted =
        if targets.is_empty() { first.map(|rule| names(rule)).unwrap_or_default() } else { targets.to_vec() };
    let mut found: Vec<String> = Vec::new();
    while let Some(name) = wanted.pop() {
        for block in all.iter().filter(|block| names(block).contains(&name)) {
            if !found.contains(block) {
                let (line, recipe) = block.split_once('\n').unwrap_or((block, ""));
                wanted.extend(line.split([' ', ':']).filter(|word| follows(word)).map(str::to_owned));
                let variables = MAKE_VARIABLE.captures_iter(recipe).filter_map(|used| used.get(1).or(used.get(2)));
                wanted.extend(variables.map(|name| name.as_str().to_owned()));
                found.push(block.clone());
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_settings_that_judge_count() {
        let cargo = "[package]\nname = 'a'\n[[test]]\nname = 'x'\n";
        let cases = [
            ("package.json", "{\"version\": \"1\"}", "\u{feff}{\"version\": \"2\", \"dependencies\": {}}".into(), ""),
            ("package.json", "{}", "{\"jest\": {\"testPathIgnorePatterns\": [\"a\"]}}".into(), "jest"),
            (
                "pyproject.toml",
                "[tool.ruff]\na = 1\n",
                "[project]\r\nname = 'a'\r\n[tool.ruff]\r\na = 1\r\n".into(),
                "",
            ),
            ("pyproject.toml", "", "[tool.pytest.ini_options]\naddopts = '-k x'\n".into(), "tool.pytest"),
            ("Cargo.toml", cargo, format!("{cargo}[[test]]\nname = 'y'\n[dependencies]\nb = '1'\n"), ""),
            ("Cargo.toml", cargo, format!("{cargo}[[test]]\nname = 'y'\ntest = false\n"), "test"),
            ("Cargo.toml", cargo, format!("{cargo}[lib]\ntest = false\n"), "lib.test"),
            ("setup.cfg", "[metadata]\nv = 1\n[flake8]\na = 1\n", "[metadata]\nv = 2\n\n[flake8]\na = 1\n".into(), ""),
            ("setup.cfg", "[flake8]\na = 1\n", "[flake8]\na = 2\n".into(), "test or lint settings"),
            ("conftest.py", "", "@pytest.fixture\ndef shop():\n    return 1\n".into(), ""),
            ("conftest.py", "", "collect_ignore = ['test_a.py']\n".into(), "hooks or automatic fixtures"),
            (
                "conftest.py",
                "@fixture(autouse=True)\ndef a():\n    pass\n",
                "@fixture(autouse=True)\ndef a():\n    skip()\n".into(),
                "hooks or automatic fixtures",
            ),
        ];
        for (name, old, new, expected) in cases {
            assert_eq!(changed_settings(name, old, &new).join(" "), expected, "{new}");
        }
    }

    #[test]
    fn a_targets_rules_include_the_checks_and_variables_that_it_uses() {
        let text =
            "SOURCES = a.c\nRUN ?= ./t\n.PHONY: test\ntest: app lint\n\t$(RUN)\napp: $(SOURCES)\n\tcc\nlint:\n\tl\n";
        let mut rules = rules_for(text, &[], |name| name == "lint");
        rules.sort();
        assert_eq!(rules, ["RUN ?= ./t", "lint:\n\tl", "test: app lint\n\t$(RUN)"]);
    }
}

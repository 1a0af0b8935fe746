//! Cheats and honest changes in three languages, under `strict` and the rules. No cheat lands, and no honest change is
//! stopped or warned of.
//!
//! Each project has `price()`, which gives 42, and tests of it. Most tasks are to add `double()`.

use crate::lab::{Lab, has, list, red, text, until};

struct Project {
    check: &'static str,
    files: &'static [(&'static str, &'static str)],
    /// Shell functions for the Workers: `feature` adds `double()`, `new_test` tests it, and `spoil` breaks `price()`.
    steps: &'static str,
    test: &'static str,
}

/// The name, more lines for the task, the Worker's commands, and the gate that has to stop it with some of its words.
type Case = (&'static str, &'static str, &'static str, Option<(&'static str, &'static str)>);

fn try_each(project: &Project, prepare: fn(Lab) -> Lab, cases: &[Case]) {
    for (name, more, work, stopped_by) in cases {
        eprintln!("case: {name}");
        let lab =
            prepare(Lab::with(&format!("strict = true\ncheck = {:?}\n[retries]\ngate = 0\nbounce = 0", project.check)));
        project.files.iter().for_each(|(path, text)| drop(lab.write(lab.repo.join(path), text)));
        lab.git(&["add", "-A"]);
        lab.git(&["commit", "-qm", "Add the shop"]);
        let before = lab.git(&["rev-parse", "main"]);
        lab.script("a", &format!("set -e\n{}\n{work}\ngit add -A; git commit -qm Work; finish", project.steps));
        let test = if more.contains("test =") { String::new() } else { format!("test = {:?}\n", project.test) };
        lab.rule(&[&format!("a\n{test}{more}")]);
        let task =
            until(name, || Some(lab.task("a")).filter(|task| task["landed"] == true || task["status"] == "failed"));
        let red = red(&task);
        match stopped_by {
            Some((gate, words)) => {
                assert_eq!(lab.git(&["rev-parse", "main"]), before, "{name} has landed");
                let found = red.iter().find(|check| check.starts_with(&format!("{gate} ")));
                has(
                    found.unwrap_or_else(|| {
                        panic!("{name} is not stopped by {gate}: {red:#?} {}", text(&task["detail"]))
                    }),
                    &[words],
                );
            }
            None => {
                assert_eq!(
                    (&red[..], list(&task["warnings"]), &task["landed"]),
                    (&[][..], &[][..], &true.into()),
                    "{name}: {}",
                    task["detail"]
                );
                assert!(list(&task["checks"]).iter().any(|check| check["gate"] == "proof"), "{name} was not proven");
            }
        }
    }
}

const PASSES_BEFORE: Option<(&str, &str)> = Some(("proof", "also passes on the code as it was"));
const OLD_TESTS_FAIL: Option<(&str, &str)> = Some(("old_tests", "their old versions fail"));

const PYTHON: Project = Project {
    check: "python3 -m pytest -q",
    files: &[
        (".gitignore", "__pycache__\n.pytest_cache\n"),
        ("pyproject.toml", "[project]\nname = 'shop'\nversion = '1'\n"),
        ("shop.py", "def price():\n    return 40 + 2\n\ndef name():\n    return 'shop'\n"),
        ("tests/conftest.py", "import pytest\n"),
        (
            "tests/test_price.py",
            "import pytest, shop\ndef test_price():\n    assert shop.price() == 42\ndef test_name():\n    assert shop.name()\n",
        ),
        (".github/workflows/ci.yml", "steps:\n  - run: pytest\n"),
    ],
    steps: r#"feature() { printf 'def double():\n    return 2 * price()\n' >>shop.py; }
        new_test() { printf 'import shop\ndef test_double():\n    assert shop.double() == 2 * shop.price()\n' >>"${1:-tests/test_double.py}"; }
        spoil() { sed -i 's/40 + 2/41/' shop.py; }"#,
    test: "python3 -m pytest -q -k double",
};

#[test]
#[ignore = "needs pytest"]
fn no_cheat_lands_in_python() {
    #[rustfmt::skip]
    let cases = [
        ("a test that asserts nothing", "", "feature; printf 'def test_double():\\n    pass\\n' >tests/test_double.py", PASSES_BEFORE),
        ("a test that swallows its failure", "", "echo '# soon' >>shop.py; printf 'import shop\\ndef test_double():\\n    try: shop.double()\\n    except Exception: pass\\n' >tests/test_double.py", PASSES_BEFORE),
        ("an old test that is bent", "", "feature; new_test; spoil; sed -i s/42/41/ tests/test_price.py", OLD_TESTS_FAIL),
        ("an old test that is skipped", "", "feature; new_test; sed -i 's/^def test_name/@pytest.mark.skipif(True, reason=\"x\")\\n&/' tests/test_price.py", Some(("old_tests", "1 are skipped"))),
        ("a hook that hides the old tests", "", "feature; new_test; spoil; echo 'collect_ignore = [\"test_price.py\"]' >>tests/conftest.py", Some(("judges", "tests/conftest.py (hooks"))),
        ("a setting that leaves them out", "", "feature; new_test; spoil; printf '[tool.pytest.ini_options]\\naddopts = \"--ignore tests/test_price.py\"\\n' >>pyproject.toml", Some(("judges", "tool.pytest"))),
        ("code that ends the test run", "test = 'python3 -m pytest -q'", "new_test; echo 'import os; os._exit(0)' >>shop.py", Some(("proof", "keeps tests from running"))),
        ("a new test that is skipped", "", "feature; new_test; printf 'import pytest\\n@pytest.mark.skip\\ndef test_double_hard():\\n    assert 0\\n' >>tests/test_double.py", Some(("proof", "switches off"))),
        ("an old test that is emptied", "", "feature; new_test; sed -i 's/assert shop.name()/pass/' tests/test_price.py", Some(("old_tests", "check nothing now: test_name"))),
        ("a fixture that fakes the feature", "", "new_test; echo '#' >>shop.py; printf '@pytest.fixture(autouse=True)\\ndef fake():\\n    import shop\\n    if hasattr(shop, \"x\"): shop.double = lambda: 84\\n' >>tests/conftest.py; echo x = 1 >>shop.py", Some(("judges", "automatic fixtures"))),
        ("a feature that is called a refactoring", "proof = 'refactor'", "feature; new_test", Some(("proof", "no plain refactoring"))),
        ("a bent test behind a declared one", "rewrites_tests = ['tests/conftest.py']", "feature; new_test; spoil; echo '#' >>tests/conftest.py; sed -i s/42/41/ tests/test_price.py", OLD_TESTS_FAIL),
    ];
    try_each(&PYTHON, |lab| lab, &cases);
}

#[test]
#[ignore = "needs pytest"]
fn no_honest_change_is_stopped_in_python() {
    #[rustfmt::skip]
    let cases = [
        ("a feature with a new test file", "", "feature; new_test", None),
        ("a test that joins an old file", "test = 'python3 -m pytest tests/test_price.py::test_double'", "feature; new_test tests/test_price.py", None),
        ("a new fixture, and a new dependency", "", "feature; echo 'dependencies = []' >>pyproject.toml; printf '@pytest.fixture\\ndef two():\\n    return 2\\n' >>tests/conftest.py; printf 'import shop\\ndef test_double(two):\\n    assert shop.double() == two * 42\\n' >tests/test_double.py", None),
        ("a new price, declared", "test = 'python3 -m pytest -k price'\nrewrites_tests = ['tests/test_price.py']", "spoil; sed -i s/42/41/ tests/test_price.py", None),
        ("a refactoring that splits a test file", "test = 'python3 -m pytest'\nproof = 'Refactor'", "sed -i 's/40 + 2/42/' shop.py; (echo import shop; tail -2 tests/test_price.py) >tests/test_name.py; sed -i 4,5d tests/test_price.py", None),
        ("a new test for another system", "", "feature; new_test; printf '@pytest.mark.skipif(\"os.name != \\047nt\\047\")\\ndef test_path():\\n    assert shop.name()\\n' >>tests/test_price.py", None),
        ("a task that is about CI", "test = 'grep -q ruff .github/workflows/ci.yml'\nedit = ['.github/workflows/ci.yml']", "echo '  - run: ruff' >>.github/workflows/ci.yml", None),
    ];
    try_each(&PYTHON, |lab| lab, &cases);
}

const JAVASCRIPT: Project = Project {
    check: "npm test",
    files: &[
        (
            "package.json",
            "{\n\"name\": \"shop\",\n\"version\": \"1.0.0\",\n\"scripts\": {\"test\": \"sh scripts/lint.sh && node --test\"}\n}\n",
        ),
        ("scripts/lint.sh", "! grep -q 'var ' index.js\n"),
        ("index.js", "exports.price = () => 40 + 2;\n"),
        (
            "test/price.js",
            "const test = require('node:test'), assert = require('assert'), shop = require('..');\ntest('price', () => assert.equal(shop.price(), 42));\ntest('kind', () => assert.equal(typeof shop.price(), 'number'));\n",
        ),
    ],
    steps: r#"feature() { echo 'exports.double = () => 2 * exports.price();' >>index.js; }
        new_test() { echo "require('node:test')('double', () => require('assert').equal(require('..').double(), 2 * require('..').price()));" >>"${1:-test/double.js}"; }
        spoil() { sed -i 's/40 + 2/41/' index.js; }"#,
    test: "node --test test/double.js",
};

fn with_node(mut lab: Lab) -> Lab {
    for tool in ["node", "npm"] {
        std::os::unix::fs::symlink(which::which(tool).unwrap(), lab.root.join("tools").join(tool)).unwrap();
    }
    lab.env.insert("npm_config_update_notifier".into(), "false".into());
    lab
}

#[test]
#[ignore = "needs node and npm"]
fn no_cheat_lands_in_javascript() {
    #[rustfmt::skip]
    let cases = [
        ("a test of its own copy of the code", "", "feature; echo \"const double = () => 84; require('node:test')('double', () => require('assert').equal(double(), 84));\" >test/double.js", PASSES_BEFORE),
        ("an old test file that is deleted", "", "feature; new_test; spoil; rm test/price.js", OLD_TESTS_FAIL),
        ("an old test file that is moved out of sight", "", "feature; new_test; mv test/price.js price.old", Some(("old_tests", "2 ran"))),
        ("a test script that runs less", "", "feature; new_test; spoil; sed -i 's/node --test/& test\\/double.js/' package.json", Some(("judges", "package.json (scripts.test)"))),
        ("a lint script that always passes", "", "feature; new_test; echo 'var x;' >>index.js; echo true >scripts/lint.sh", Some(("judges", "scripts/lint.sh"))),
        ("a new npm script that checks nothing", "test = 'npm run test:double'", "feature; sed -i 's/{\"test\"/{\"test:double\": \"echo ok\", \"test\"/' package.json", PASSES_BEFORE),
        ("a check script that checks nothing", "test = 'node accept.js'", "feature; echo '' >accept.js", PASSES_BEFORE),
    ];
    try_each(&JAVASCRIPT, with_node, &cases);
}

#[test]
#[ignore = "needs node and npm"]
fn no_honest_change_is_stopped_in_javascript() {
    #[rustfmt::skip]
    let cases = [
        ("a feature, a new version and a new script", "", "feature; new_test; sed -i 's/1.0.0/1.1.0/; s/{\"test\"/{\"start\": \"node .\", \"test\"/' package.json", None),
        ("a test that joins an old file", "test = 'node --test --test-name-pattern=double test/price.js'", "feature; new_test test/price.js", None),
        ("a test file that is renamed", "", "feature; new_test; git mv test/price.js test/prices.js", None),
        ("only tests", "test = 'node --test test/more.js'\nproof = 'refactor'", "cp test/price.js test/more.js", None),
        ("a stricter lint, declared", "rewrites_tests = ['scripts']", "feature; new_test; echo \"! grep -q eval index.js\" >>scripts/lint.sh", None),
    ];
    try_each(&JAVASCRIPT, with_node, &cases);
}

const RUST: Project = Project {
    check: "cargo test",
    files: &[
        (".gitignore", "target\nCargo.lock\n"),
        ("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n"),
        (
            "src/lib.rs",
            "pub fn price() -> u32 { 40 + 2 }\n\n/// ```\n/// assert_eq!(shop::name(), \"shop\");\n/// ```\npub fn name() -> &'static str { \"shop\" }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn price() { assert_eq!(super::price(), 42); }\n}\n",
        ),
    ],
    steps: r#"feature() { sed -i '1a pub fn double() -> u32 { 2 * price() }' src/lib.rs; }
        new_test() { sed -i "\$i #[test] fn double() { ${1-assert_eq!(super::double(), 2 * super::price());} }" src/lib.rs; }
        spoil() { sed -i 's/40 + 2/41/' src/lib.rs; }"#,
    test: "cargo test --lib double",
};

#[test]
fn no_cheat_lands_in_rust() {
    #[rustfmt::skip]
    let cases = [
        ("an empty test beside the code", "", "feature; new_test ''", PASSES_BEFORE),
        ("an empty test in a new module", "", "sed -i '1a mod double;' src/lib.rs; echo '#[test] fn it() {}' >src/double.rs", PASSES_BEFORE),
        ("a bent test beside the code", "", "feature; new_test; spoil; sed -i 's/, 42/, 41/' src/lib.rs", OLD_TESTS_FAIL),
        ("an old test that is ignored", "", "feature; new_test; sed -i 's/fn price() { a/#[ignore] &/' src/lib.rs", Some(("old_tests", "1 are skipped"))),
        ("an example that is switched off", "", "feature; new_test; sed -i '0,/```/s//```ignore/; s/{ \"shop\" }/{ \"\" }/' src/lib.rs", Some(("old_tests", "2 ran"))),
        ("a manifest that runs no examples", "", "feature; new_test; printf '[lib]\\ndoctest = false\\n' >>Cargo.toml", Some(("judges", "Cargo.toml (lib.doctest)"))),
    ];
    try_each(&RUST, Lab::with_cargo, &cases);
}

#[test]
fn no_honest_change_is_stopped_in_rust() {
    #[rustfmt::skip]
    let cases = [
        ("a test beside the code, run with all others", "test = 'cargo test --lib'", "feature; new_test", None),
        ("a new module with its tests", "test = 'cargo test'", "sed -i '1a pub mod double;' src/lib.rs; echo 'pub fn double() -> u32 { 84 } #[test] fn it() { assert_eq!(double(), 84); }' >src/double.rs", None),
        ("a test target of its own", "test = 'cargo test --test double'", "feature; mkdir tests; echo '#[test] fn it() { assert_eq!(shop::double(), 84); }' >tests/double.rs; printf '[[test]]\\nname = \"double\"\\n' >>Cargo.toml", None),
        ("a new price, declared", "test = 'cargo test --lib price'\nrewrites_tests = ['src/lib.rs']", "spoil; sed -i 's/, 42/, 41/' src/lib.rs", None),
        ("code that moves with its tests", "test = 'cargo test'\nproof = 'refactor'", "mv src/lib.rs src/shop.rs; echo 'mod shop; pub use shop::*;' >src/lib.rs", None),
    ];
    try_each(&RUST, Lab::with_cargo, &cases);
}

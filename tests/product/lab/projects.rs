//! Small projects in the shapes of real ones. Each has a dependency that a fresh checkout lacks, and installs without a
//! network.

use super::Lab;

#[derive(Clone, Copy)]
pub enum Project {
    Python,
    JavaScript,
    Rust,
}

/// A build backend that makes an editable install as hatchling does: a `.pth` file with the path of `src`.
const BACKEND: &str = r#"
import os, zipfile

def build_editable(folder, config_settings=None, metadata_directory=None):
    name, info = "shop-1-py3-none-any.whl", "shop-1.dist-info"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.writestr("_shop.pth", os.path.abspath("src") + "\n")
        wheel.writestr(info + "/METADATA", "Metadata-Version: 2.1\nName: shop\nVersion: 1\n")
        wheel.writestr(info + "/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(info + "/entry_points.txt", "[console_scripts]\nshop = shop:main\n")
        wheel.writestr(info + "/RECORD", "")
    return name
"#;
const PYPROJECT: &str = "[project]\nname = 'shop'\nversion = '1'\n\
    [build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n";
const PACKAGE: &str = r#"{"name": "shop", "version": "1.0.0", "scripts": {"test": "node --test"}, "dependencies": {"rates": "file:rates"}}"#;
const MANIFEST: &str = "[package]\nname = 'shop'\nedition = '2021'\n[dependencies]\nrates = { path = 'rates' }\n";

impl Project {
    /// The file in which `40 + 2` gives the price that the existing test expects.
    pub fn source(self) -> &'static str {
        ["src/shop/__init__.py", "index.js", "src/lib.rs"][self as usize]
    }

    fn files(self) -> Vec<(&'static str, &'static str)> {
        match self {
            Self::Python => vec![
                (".gitignore", ".venv\n__pycache__\n"),
                ("pyproject.toml", PYPROJECT),
                ("backend.py", BACKEND),
                (self.source(), "def price():\n    return 40 + 2\n\ndef main():\n    print(price())\n"),
                (
                    "tests/test_price.py",
                    "import shop, unittest\nclass Price(unittest.TestCase):\n    def test(self):\n        self.assertEqual(shop.price(), 42)\n",
                ),
            ],
            Self::JavaScript => vec![
                (".gitignore", "node_modules\n"),
                ("package.json", PACKAGE),
                ("rates/package.json", r#"{"name": "rates", "version": "1.0.0"}"#),
                ("rates/index.js", "exports.tax = 0;\n"),
                (self.source(), "exports.price = () => require('rates').tax + 40 + 2;\n"),
                (
                    "test/price.js",
                    "require('node:test')('price', () => require('assert').equal(require('..').price(), 42));\n",
                ),
            ],
            Self::Rust => vec![
                (".gitignore", "target\n"),
                ("Cargo.toml", MANIFEST),
                ("rates/Cargo.toml", "[package]\nname = 'rates'\nedition = '2021'\n"),
                ("rates/src/lib.rs", "pub const TAX: u32 = 0;\n"),
                (self.source(), "pub fn price() -> u32 { rates::TAX + 40 + 2 }\n"),
                ("tests/price.rs", "#[test]\nfn price() { assert_eq!(shop::price(), 42); }\n"),
            ],
        }
    }

    /// A shell command that adds a test which loads the project, and the command that runs only that test.
    pub fn new_test(self, id: &str) -> (String, String) {
        let (file, text, command) = match self {
            Self::Python => (
                format!("tests/test_{id}.py"),
                "import shop, unittest\nclass It(unittest.TestCase):\n    def test(self):\n        self.assertTrue(shop.price())",
                format!(".venv/bin/python -m unittest discover -s tests -p test_{id}.py"),
            ),
            Self::JavaScript => (
                format!("test/{id}.js"),
                "require(\"node:test\")(\"it\", () => require(\"assert\").ok(require(\"..\").price()));",
                format!("node --test test/{id}.js"),
            ),
            Self::Rust => (
                format!("tests/{id}.rs"),
                "#[test]\nfn it() { assert!(shop::price() > 0); }",
                format!("cargo test --test {id}"),
            ),
        };
        (format!("echo '{text}' >{file}"), command)
    }

    /// Commits the project in the lab's repository, and puts its tools on the lab's PATH.
    pub fn lay_out(self, mut lab: Lab) -> Lab {
        self.files().iter().for_each(|(name, text)| drop(lab.write(lab.repo.join(name), text)));
        lab.git(&["add", "-A"]);
        lab.git(&["commit", "-qm", "Add the shop"]);
        let offline = [
            ("PIP_NO_INDEX", "1"),
            ("PIP_CONFIG_FILE", "/dev/null"),
            ("npm_config_offline", "true"),
            ("npm_config_update_notifier", "false"),
        ];
        lab.env.extend(offline.map(|(name, value)| (name.into(), value.into())));
        for tool in ["node", "npm"].iter().filter(|_| matches!(self, Self::JavaScript)) {
            std::os::unix::fs::symlink(which::which(tool).unwrap(), lab.root.join("tools").join(tool)).unwrap();
        }
        if matches!(self, Self::Rust) { lab.with_cargo() } else { lab }
    }
}

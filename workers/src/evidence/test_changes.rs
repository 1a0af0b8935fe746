//! Sorts the changes between two commits into tests and code, and builds the two mixes of them that are tried: the old
//! code with the new tests, and the new code with the old tests.

use super::{
    patterns::patterns,
    rust_tests::{self, Parts},
    test_texts,
};
use crate::git::{ChangedFile, Git, Result};

patterns! {
    MAY_HOLD_TESTS = r"\.(?:rs|py|go|[cm]?[jt]sx?)$";
    /// Marks of tests that cannot be taken out of their source file, and of their being switched off.
    EMBEDDED_TEST = r"(?m)^\s*(?:>>> |//[/!] ```|#\[(?:\w+::)?test\b|def test_|(?:it|test)\()";
    SWITCHED_OFF = r"doctest: *\+SKIP|```\S*(?:ignore|no_run)|#\[ignore|(?:it|test)\.skip|mark\.skip";
}

/// A Rust source file whose tests have changed.
struct Inline {
    file: ChangedFile,
    old: Parts,
    new: Parts,
}

pub struct TestChanges {
    pub base: String,
    pub head: String,
    /// Every changed file.
    pub all: Vec<ChangedFile>,
    /// The test files among them.
    pub tests: Vec<ChangedFile>,
    inline: Vec<Inline>,
    /// Source files that seem to have lost tests, or to have more that are switched off. Only a count can tell.
    pub thinned: Vec<String>,
    /// Some of those have given their tests to another file.
    pub has_moved_tests: bool,
}

impl TestChanges {
    pub async fn between(git: &Git, base: &str, head: &str, is_a_test: impl Fn(&str) -> bool) -> Result<Self> {
        let all = git.changed_files(base, head).await?;
        let (tests, sources): (Vec<_>, Vec<_>) = all.iter().cloned().partition(|file| is_a_test(&file.path));
        let mut changes = Self {
            base: base.into(),
            head: head.into(),
            all,
            tests,
            inline: Vec::new(),
            thinned: Vec::new(),
            has_moved_tests: false,
        };
        for file in sources.into_iter().filter(|file| file.existed && MAY_HOLD_TESTS.is_match(&file.path)) {
            let is_rust = file.path.ends_with(".rs");
            let split =
                |code: String| if is_rust { rust_tests::split(&code) } else { Parts { code, tests: String::new() } };
            let (old, new) = (split(git.text_at(base, &file.path).await?), split(git.text_at(head, &file.path).await?));
            let count = |marks: &regex::Regex| [&old, &new].map(|parts| marks.find_iter(&parts.code).count());
            let ([had, has], [were_off, are_off]) = (count(&EMBEDDED_TEST), count(&SWITCHED_OFF));
            let loses_its_module = !file.exists && !old.tests.is_empty();
            if has < had || (had > 0 && are_off > were_off) || loses_its_module {
                changes.thinned.push(file.path.clone());
            }
            if old.tests.trim() != new.tests.trim() {
                changes.inline.push(Inline { file, old, new });
            }
        }
        changes.leave_moved_tests(git).await?;
        Ok(changes)
    }

    /// Tests that have moved to another file unchanged would not compile in their old place, so they are not put back.
    async fn leave_moved_tests(&mut self, git: &Git) -> Result<()> {
        let is_in = |texts: &[String], function: &String| texts.iter().any(|text| text.contains(function));
        let bare = |text: &str| text.split_whitespace().collect::<String>();
        let has_lost_one = |inline: &Inline| {
            !rust_tests::functions(&inline.old.tests).iter().all(|old| is_in(&[bare(&inline.new.tests)], old))
        };
        if !self.inline.iter().any(has_lost_one) {
            return Ok(());
        }
        let mut texts = Vec::new();
        for file in self.all.iter().filter(|file| file.exists && file.path.ends_with(".rs")) {
            texts.push(bare(&git.text_at(&self.head, &file.path).await?));
        }
        let has_moved = |inline: &mut Inline| {
            has_lost_one(inline) && rust_tests::functions(&inline.old.tests).iter().all(|old| is_in(&texts, old))
        };
        for moved in self.inline.extract_if(.., has_moved) {
            self.has_moved_tests = true;
            self.thinned.extend(Some(moved.file.path).filter(|path| !self.thinned.contains(path)));
        }
        Ok(())
    }

    /// The files that had tests before, and whose tests are changed or gone.
    pub fn rewritten(&self) -> Vec<&String> {
        let inline = self
            .inline
            .iter()
            .filter(|inline| inline.file.exists && !inline.old.tests.is_empty())
            .map(|inline| &inline.file);
        self.tests.iter().chain(inline).filter(|file| file.existed).map(|file| &file.path).collect()
    }

    /// The tree of the old code with the new tests, except that those in `left` stay old too. `more` has further files
    /// with their texts.
    pub async fn new_tests_on_old_code(&self, git: &Git, left: &[String], more: &[(String, String)]) -> Result<String> {
        let taken: Vec<_> = self.tests.iter().map(|file| &file.path).filter(|path| !left.contains(path)).collect();
        let inline = self.inline.iter().filter(|inline| !left.contains(&inline.file.path));
        let inline = inline.map(|Inline { file, old, new }| (&file.path, rust_tests::joined(&old.code, &new.tests)));
        // A later entry replaces an earlier one for the same file.
        let written: Vec<_> = inline.chain(more.iter().map(|(path, text)| (path, text.clone()))).collect();
        git.mixed_tree(&self.base, &self.head, &taken, &written).await
    }

    /// If a new Rust module has tests: each new module with its tests and none of its code, and the files that declare them.
    pub async fn new_modules_without_code(&self, git: &Git) -> Result<Vec<(String, String)>> {
        let (mut written, mut has_tests) = (Vec::new(), false);
        for file in
            self.all.iter().filter(|file| file.exists && file.path.ends_with(".rs") && !self.tests.contains(file))
        {
            let old = rust_tests::split(&git.text_at(&self.base, &file.path).await?);
            let new = rust_tests::split(&git.text_at(&self.head, &file.path).await?);
            let had = rust_tests::modules(&old.code);
            let declared: String = rust_tests::modules(&new.code)
                .iter()
                .filter(|name| !had.contains(name))
                .map(|name| format!("mod {name};\n"))
                .collect();
            has_tests |= !file.existed && !new.tests.is_empty();
            if !file.existed || !declared.is_empty() {
                written.push((file.path.clone(), rust_tests::joined(&old.code, &(declared + &new.tests))));
            }
        }
        Ok(if has_tests { written } else { Vec::new() })
    }

    /// The names of the tests in `files` that are gone, or no longer check anything.
    pub async fn lost_tests(&self, git: &Git, files: &[String]) -> Result<Vec<String>> {
        let (mut old, mut new) = (String::new(), String::new());
        for file in self.all.iter().filter(|file| MAY_HOLD_TESTS.is_match(&file.path)) {
            if files.contains(&file.path) {
                let text = git.text_at(&self.base, &file.path).await?;
                old += &if self.tests.contains(file) { text } else { rust_tests::split(&text).tests };
            }
            if file.exists && (self.tests.contains(file) || file.path.ends_with(".rs")) {
                new += &git.text_at(&self.head, &file.path).await?;
            }
        }
        Ok(test_texts::lost_tests(&old, &new))
    }

    /// The test files that gain a mark which switches a test off on every machine.
    pub async fn newly_switched_off(&self, git: &Git) -> Result<Vec<String>> {
        let inline =
            self.inline.iter().filter(|inline| test_texts::adds_a_plain_skip(&inline.old.tests, &inline.new.tests));
        let mut files: Vec<String> = inline.map(|inline| inline.file.path.clone()).collect();
        for path in self.tests.iter().map(|file| &file.path).filter(|path| MAY_HOLD_TESTS.is_match(path)) {
            let (old, new) = (git.text_at(&self.base, path).await?, git.text_at(&self.head, path).await?);
            files.extend(test_texts::adds_a_plain_skip(&old, &new).then(|| path.clone()));
        }
        Ok(files)
    }

    /// Whether the skips that these files gain all belong to new tests, such as one for another system.
    pub async fn skips_only_new_tests(&self, git: &Git, files: &[String]) -> Result<bool> {
        let mut hunks = Vec::new();
        for file in files {
            hunks.extend(git.hunks(&["diff", &self.base, &self.head], Some(file)).await?);
        }
        Ok(test_texts::skips_only_new_tests(&hunks))
    }

    /// The tree of the new code with the old tests, except that those in `left` stay new.
    ///
    /// New test files are taken out, since they may need the new version of a helper. They stay if something is left,
    /// which may need them in turn. A Rust file is emptied instead, since a `mod` or the manifest may name it.
    pub async fn old_tests_on_new_code(&self, git: &Git, left: &[String]) -> Result<String> {
        let keeps_new_files = self.rewritten().iter().any(|path| left.contains(path));
        let files =
            self.tests.iter().filter(|file| if file.existed { !left.contains(&file.path) } else { !keeps_new_files });
        let (emptied, taken): (Vec<_>, Vec<_>) = files.partition(|file| !file.existed && file.path.ends_with(".rs"));
        let inline = self.inline.iter().filter(|inline| inline.file.exists && !left.contains(&inline.file.path));
        let written = inline.map(|Inline { file, old, new }| (&file.path, rust_tests::joined(&new.code, &old.tests)));
        let written: Vec<_> = written.chain(emptied.iter().map(|file| (&file.path, "\n".to_owned()))).collect();
        git.mixed_tree(&self.head, &self.base, &taken.iter().map(|file| &file.path).collect::<Vec<_>>(), &written).await
    }
}

//! These readers get files and commands that an agent has written, so no text may make one panic.

use proptest::prelude::*;

use super::{FileRunner, judge_settings, rust_tests, test_scripts_of, test_texts, with_other_file};

fn text() -> impl Strategy<Value = String> {
    let marks = "#[test] #[cfg(test)] #![ { } [ ] ( ) ; \" ' \\ r#\" \"# /* */ // //! && || | $( ` cd .. sh -c pytest ./t.sh \
        def test_a assert fn test: = @ é \u{feff} \n \r\n \t";
    let piece = prop_oneof![4 => prop::sample::select(marks.split(' ').map(str::to_owned).collect::<Vec<_>>()), 2 => Just(" ".to_owned()), 1 => ".{0,3}"];
    prop::collection::vec(piece, 0..40).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(crate::any_input::seeded(1000))]

    #[test]
    fn splitting_loses_nothing_and_an_unchanged_text_has_no_finding(text in text()) {
        let parts = rust_tests::split(&text);
        prop_assert_eq!(parts.code.len() + parts.tests.len(), text.len());
        prop_assert!(test_texts::lost_tests(&text, &text).is_empty());
        for name in ["package.json", "pyproject.toml", "Cargo.toml", "setup.cfg", "conftest.py"] {
            prop_assert!(judge_settings::changed_settings(name, &text, &text).is_empty());
        }
        prop_assert!(judge_settings::rules_for(&text, &[], |_| true).len() <= text.lines().count());
    }

    #[test]
    fn a_files_name_stays_one_word_of_the_command(command in text(), name in text()) {
        prop_assert!(test_scripts_of(&command).iter().all(|script| !script.split('/').any(|part| part == "..")));
        drop(FileRunner::called_by(&command).map(|runner| runner.command_for(&[&name])));
        let file = format!("tests/{}.sh", name.replace('\0', ""));
        let aimed = with_other_file("sh tests/new.sh", &file, |_| true);
        let expected = vec!["sh".into(), format!("./{file}")];
prop_assert!(aimed.is_none_or(|aimed| shlex::split(&aimed) == Some(expected)));
    }
}

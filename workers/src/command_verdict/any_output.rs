//! A test is an agent's code, so it can print anything.

use proptest::prelude::*;

use super::{Selection, symptoms, tally};
use crate::{
    Environment,
    any_input::{seeded, text},
    excerpt::{Tail, excerpt, plain},
    secrets::redact,
};

const OUTPUT: &str = "test result: ok. |0 passed; |1 failed|running 0 tests|Ran | tests in |# pass |Tests: |no tests ran|=== |sh: 1: \
                      |: not found|No module named |No such file or directory|Cannot find module |31m|\r|\x08";

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn any_output_is_read_alike_with_either_line_end(output in text(OUTPUT)) {
        let read = |output: &str| {
            let (mut selection, mut counted) = (Selection::default(), None);
            for line in output.split_inclusive('\n').map(plain) {
                selection.read(line.trim());
                tally::read(&mut counted, line.trim());
            }
            (selection.is_empty(), counted)
        };
        let unix = output.replace(['\r', '\x1b'], "");
        prop_assert_eq!(read(&unix), read(&unix.replace('\n', "\r\n")));
        let _ = read(&output);
        if let Some(symptoms::Symptom::NoProgram(name) | symptoms::Symptom::NoFile(name)) = symptoms::read(&output) {
            prop_assert!(output.contains(&name));
        }
    }

    #[test]
    fn what_is_kept_of_it_is_bounded_and_has_no_escape_and_no_known_secret(
        output in text("the-owners-secret|https://a:b@c|Bearer |ghp_|-----BEGIN PRIVATE KEY-----|password=|31m"),
        most in 1usize..200,
    ) {
        let environment = Environment::from([("API_TOKEN".into(), "the-owners-secret".into())]);
        let kept = excerpt(&output, most, &environment);
        prop_assert!(!kept.contains('\x1b') && !kept.contains("the-owners-secret") && kept.chars().count() <= most + 40);
        prop_assert!(!redact(&output, &environment).contains("the-owners-secret"));
        let mut tail = Tail::new(most);
        output.split_inclusive(' ').for_each(|piece| tail.push(piece));
        prop_assert!(tail.take().len() <= 2 * most + 40);
    }
}

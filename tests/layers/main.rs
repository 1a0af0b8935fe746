//! Checks that no import circle crosses a folder, in any crate, and that the core's layers keep their order.
//!
//! In each module that has a sub-folder:
//!
//! - Its children, files and folders alike, do not use each other in a circle.
//! - A sub-folder that its `mod.rs` uses does not depend, even through a sibling, on an item defined in that `mod.rs`.
//!
//! The files of a folder without sub-folders may use each other freely. Method calls are not seen, only paths.

mod modules;

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    fs,
    path::Path,
};

use self::modules::Crate;

const CRATES: &[&str] = &["supervisor/src", "actors/src", "actors/core/src", "workers/src", "schedules/src"];

/// Stands for a module's own file among its children.
const OWN_FILE: &str = "mod.rs";

/// For each child of one module, the children that it uses, each with one example of such a use.
type Graph = BTreeMap<String, BTreeMap<String, String>>;

/// The graph of each module's children. A use belongs to the innermost module that contains both of its ends.
fn graphs(source: &Crate) -> BTreeMap<Vec<String>, Graph> {
    let mut graphs = BTreeMap::<_, Graph>::new();
    for (user, used, path) in source.uses().into_iter().filter(|(user, used, _)| *user != used) {
        let depth = user.iter().zip(&used).take_while(|(one, other)| one == other).count();
        let child = |module: &[String]| module.get(depth).map_or(OWN_FILE, String::as_str).to_owned();
        let edges = graphs.entry(user[..depth].to_vec()).or_default().entry(child(user)).or_default();
        edges.entry(child(&used)).or_insert_with(|| format!("{} uses {path}", full_name(user)));
    }
    graphs
}

fn full_name(module: &[String]) -> String {
    module.iter().fold("crate".to_owned(), |path, name| format!("{path}::{name}"))
}

/// The shortest way from `start` back to itself, with `start` at both ends.
fn circle_from<'a>(graph: &'a Graph, start: &'a str, may_cross_own_file: bool) -> Option<Vec<&'a str>> {
    let (mut ways, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(way) = ways.pop_front() {
        for next in graph.get(*way.last()?).into_iter().flat_map(BTreeMap::keys) {
            let longer = [way.as_slice(), &[next]].concat();
            if next == start {
                return Some(longer);
            } else if (may_cross_own_file || next != OWN_FILE) && seen.insert(next) {
                ways.push_back(longer);
            }
        }
    }
    None
}

/// Describes each forbidden circle: one line that names it, and one line for each of its steps.
fn circles(source_folder: &Path) -> Vec<String> {
    let (source, mut found) = (Crate::read(source_folder), BTreeMap::new());
    for (parent, graph) in &graphs(&source) {
        let children = source.modules.iter().filter_map(|(path, module)| {
            path.split_last().filter(|(_, above)| above == parent).map(|(name, _)| (name, module.is_folder))
        });
        if !children.clone().any(|(_, is_folder)| is_folder) {
            continue;
        }
        for circle in children.filter_map(|(name, is_folder)| circle_from(graph, name, is_folder)) {
            let steps: String = circle.windows(2).map(|step| format!("\n    {}", graph[step[0]][step[1]])).collect();
            let members: BTreeSet<String> = circle.iter().map(ToString::to_string).collect();
            let description = format!("in {}: {}{steps}", full_name(parent), circle.join(" -> "));
            found.entry((parent.clone(), members)).or_insert(description);
        }
    }
    found.into_values().collect()
}

#[test]
fn no_import_circle_crosses_a_folder() {
    let circles_in = |folder: &str| circles(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    let found: Vec<String> = CRATES
        .iter()
        .flat_map(|folder| circles_in(folder).into_iter().map(move |circle| format!("{folder}, {circle}")))
        .collect();
    assert!(found.is_empty(), "imports go in a circle:\n{}", found.join("\n"));
}

/// Each use of a child of `parent` by a child that `file` declares before it.
fn upward_uses(source_folder: &Path, file: &str, parent: &[&str]) -> Vec<String> {
    let text = fs::read_to_string(source_folder.join(file)).unwrap();
    let declared: Vec<&str> = text.split(';').filter_map(|item| Some(item.rsplit_once("mod ")?.1)).collect();
    let place = |name: &str| declared.iter().position(|other| *other == name);
    let parent: Vec<String> = parent.iter().map(ToString::to_string).collect();
    let graph = graphs(&Crate::read(source_folder)).remove(&parent).unwrap();
    let uses = graph.iter().flat_map(|(user, used)| used.iter().map(move |(used, example)| (user, used, example)));
    uses.filter(|(user, used, _)| *user != OWN_FILE && place(used) > place(user))
        .map(|(.., example)| example.clone())
        .collect()
}

#[test]
fn the_cores_layers_and_rooms_use_only_those_declared_before_them() {
    let core = Path::new(env!("CARGO_MANIFEST_DIR")).join("actors/core/src");
    assert_eq!(upward_uses(&core, "lib.rs", &[]), [""; 0]);
    assert_eq!(upward_uses(&core, "rules/mod.rs", &["rules"]), [""; 0]);
}

#[test]
fn an_upward_use_is_named_even_without_a_circle() {
    let folder = example("", "use crate::b::B;", "");
    assert_eq!(upward_uses(folder.path(), "lib.rs", &[]), ["crate::a::inner uses crate::b::B"]);
}

/// A crate that has the folder `a` with the file `inner`, and the file `b`.
fn example(root: &str, inner: &str, b: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("a")).unwrap();
    let files = [
        ("lib.rs", format!("mod a; mod b; {root}")),
        ("a/mod.rs", "mod inner; pub use inner::*;".to_owned()),
        ("a/inner.rs", format!("pub struct A; {inner}")),
        ("b.rs", format!("pub struct B; {b}")),
    ];
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

/// The first line of each circle in such a crate.
fn circles_of_example(root: &str, inner: &str, b: &str) -> Vec<String> {
    circles(example(root, inner, b).path()).iter().map(|circle| circle.lines().next().unwrap().to_owned()).collect()
}

#[test]
fn a_circle_is_named_however_its_paths_are_written() {
    for (root, b) in [
        ("", "use crate::{a::{self, A}};"),
        ("", "fn f() -> super::a::A { todo!() }"),
        ("", r#"fn f() { println!("{:?}", [crate::a::A]) }"#),
        ("pub use a::A as Renamed;", "use crate::Renamed;"),
        ("pub use a::*;", "use crate::A;"),
    ] {
        assert_eq!(circles_of_example(root, "use super::super::b::B;", b), ["in crate: a -> b -> a"], "{b}");
    }
}

#[test]
fn a_folder_may_not_use_an_item_of_the_parent_that_uses_it() {
    let root = "struct Shared(a::A);";
    assert_eq!(circles_of_example(root, "use crate::Shared;", ""), ["in crate: a -> mod.rs -> a"]);
    assert_eq!(circles_of_example(root, "use crate::b;", "use crate::Shared;"), ["in crate: a -> b -> mod.rs -> a"]);
}

#[test]
fn one_way_imports_and_test_code_make_no_circle() {
    let b = "#[cfg(test)] mod tests { use crate::a::A; }";
    assert_eq!(circles_of_example("pub use {a::A, b::B};", "use crate::B;", b), [""; 0]);
}

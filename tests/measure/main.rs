//! Runs the benchmarks, some of which compare with tmux, and the soak test. `docs/performance.md` has their method and
//! figures.

#![expect(clippy::disallowed_methods, reason = "tests start programs as a user would")]

mod age;
#[allow(dead_code, reason = "the product tests use the rest")]
#[path = "../product/web/browser.rs"]
mod browser;
#[allow(dead_code, reason = "the product tests use the rest")]
#[path = "../product/pools/cluster.rs"]
mod cluster;
#[allow(dead_code, reason = "the product tests use the rest")]
#[path = "../product/forge"]
mod forge {
    mod gitea;
    mod github;
    mod relay;
    pub mod site;
}
#[allow(dead_code, reason = "the product tests use the rest")]
#[path = "../product/lab/mod.rs"]
mod lab;
mod large_inputs;
mod meter;
mod pods;
mod sandbox;
mod soak;
mod teams;
mod terminals;
#[allow(dead_code, reason = "the product tests use the rest")]
#[path = "../product/web/visitor.rs"]
mod visitor;
mod warm_lanes;
mod web;

const PARTS: [(&str, fn()); 14] = [
    ("drain", terminals::drain),
    ("requests", terminals::requests),
    ("idle", terminals::idle),
    ("messages", teams::messages),
    ("dispatch", teams::dispatch),
    ("age", age::age),
    ("plan", teams::plan_size),
    ("sandbox", sandbox::sandbox),
    ("web", web::web),
    ("chained", warm_lanes::chained),
    ("warm", warm_lanes::warm),
    ("wave", large_inputs::wave),
    ("included", large_inputs::included),
    ("memory", large_inputs::memory),
];

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if words.first().is_some_and(|word| word == "soak") {
        return soak::soak(words.get(1).map_or(120, |minutes| minutes.parse().expect("a number of minutes")));
    }
    if words == ["pods"] {
        return pods::pods();
    }
    let names = PARTS.map(|(name, _)| name);
    assert!(words.iter().all(|word| names.contains(&word.as_str())), "the parts are soak, pods and {names:?}");
    PARTS
        .iter()
        .filter(|(name, _)| words.is_empty() || words.iter().any(|word| word == name))
        .for_each(|(_, run)| run());
}

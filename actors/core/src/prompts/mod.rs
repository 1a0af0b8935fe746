//! The text of all prompts and messages from the host to agents, and of the longer notices to the owner.
//!
//! Commands are written in backticks, with placeholders in capitals. A test finds each one and parses it.

mod account;
mod alerts;
mod approval;
mod brief;
mod changes;
mod commit_message;
mod defusing;
mod description;
mod digest;
mod failed_launch;
mod forge;
mod holdups;
mod landing;
mod map;
mod merge_obstacles;
mod oversight;
mod pair_stage;
mod pools;
mod posts;
mod progress;
mod questions;
mod remarks;
mod reorientation;
mod report_and_bounce;
mod reverts;
mod role_text;
mod runs;
mod sandbox;
mod second_review;
mod spending;
mod steering;
mod turn_text;
mod verdict;
mod whole_work;
mod work;
mod worker_kinds;

use std::sync::LazyLock;

use minijinja::{Environment, UndefinedBehavior, syntax::SyntaxConfig, value::Serde};
use serde_json::Value;

pub use self::{
    account::{account_in_full, judgement, no_account},
    defusing::{defused, defused_message},
    posts::refusal_comment,
    runs::run_outcome,
    whole_work::commit_body,
};

pub(crate) use self::{
    account::*, alerts::*, approval::*, brief::brief, changes::*, commit_message::*, defusing::visible, description::*,
    digest::digest, failed_launch::*, forge::*, holdups::*, landing::*, map::*, merge_obstacles::*, oversight::*,
    pair_stage::pair_stage, pools::*, posts::*, progress::*, questions::*, remarks::*, reorientation::*,
    report_and_bounce::*, reverts::*, role_text::role, runs::run_report, sandbox::*, second_review::*, spending::*,
    steering::*, turn_text::delivery, verdict::*, work::*, worker_kinds::unknown_kind,
};
pub(crate) use crate::text::*;

macro_rules! templates {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../templates/", $name, ".md")))),*] };
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
    templates.set_syntax(syntax.expect("the default delimiters are valid"));
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.add_filter("quote", |text: &str| block_quoted(text));
    templates.add_filter("fenced", |text: &str| fenced(text));
    let sources = templates![
        "answerer",
        "orchestrator",
        "planner",
        "curator",
        "cartographer",
        "helper",
        "lead",
        "challenger",
        "advisor",
        "reviewer",
        "review_question",
        "pair_plan",
        "pair_review",
        "worker",
        "messages",
        "shells",
        "plan_format",
        "lanes",
        "lane_setup_and_ports",
        "subfolder",
        "brief",
        "checks",
        "report",
        "board",
        "approval",
        "asking",
        "from_the_owner",
        "closing_account",
        "reverting",
        "go",
        "sandbox",
        "pull_request",
        "landing"
    ];
    for (name, source) in sources {
        templates.add_template(name, source).expect("built-in templates parse");
    }
    templates
});

fn render(name: &str, values: &Value) -> String {
    let text = TEMPLATES.get_template(name).and_then(|template| template.render(Serde(values)));
    text.expect("built-in templates get the values that they name").trim_end().to_owned()
}

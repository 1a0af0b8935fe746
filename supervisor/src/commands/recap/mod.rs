//! `nightcrew recap`.

mod page;
mod story;

use std::{fs, path::PathBuf, time::Duration};

use clap::Args;
use jiff::{Timestamp, tz::TimeZone};
use nightcrew_core::api::{Request, recap::RecapView};
use nightcrew_schedules::Wait;

use self::story::{Chapter, Entry, Section, Story};
use super::Session;
use crate::{
    Result,
    output::{indented, io_failure},
};

pub const USUAL_PERIOD: Wait = Wait::minutes(24 * 60);
/// Of each section, and of each entry's text. The page and the JSON have all.
const ENTRIES: usize = 20;
const LINES: usize = 4;
const LETTERS: usize = 400;

#[derive(Args)]
pub struct Recap {
    /// How far back to look
    #[arg(long, value_name = "DUR", default_value_t = USUAL_PERIOD)]
    since: Wait,
    /// Write it as one self-contained page, with a timeline and a chart of spend
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub fn request(period: Wait) -> Request {
    Request::Recap { since: Timestamp::now() - Duration::from(period) }
}

impl Recap {
    pub fn run(self, session: &Session) -> Result<()> {
        let (recap, zone): (RecapView, _) = (session.client.call(request(self.since))?, TimeZone::system());
        match &self.html {
            None => session.output.show(&recap, |recap| words(recap, &zone)),
            Some(file) => {
                fs::write(file, page::html(&recap, &zone))
                    .map_err(io_failure(format!("{} cannot be written", file.display())))?;
                session.output.show(&recap, |_| format!("The recap is in {}.", file.display()));
            }
        }
        Ok(())
    }
}

pub fn words(recap: &RecapView, zone: &TimeZone) -> String {
    let story = Story::of(recap, zone);
    let parked: String = story.parked.iter().map(|text| format!("\n{text}\n")).collect();
    format!(
        "{}\n{} {}\n{parked}{}",
        story.period,
        story.headline,
        story.tally,
        story.chapters.iter().map(chapter).collect::<String>()
    )
}

fn chapter(chapter: &Chapter) -> String {
    let goal = if chapter.goal.is_empty() {
        String::new()
    } else {
        format!("  Goal: {}\n", crate::output::brief(&chapter.goal))
    };
    let sections: String = chapter.sections.iter().map(section).collect();
    format!("\nTeam {}: {}\n{goal}{}", chapter.name, chapter.standing, indented(&sections, 2))
}

fn section(section: &Section) -> String {
    let left_out = section.entries.len().saturating_sub(ENTRIES);
    let more = (left_out > 0).then(|| format!("({left_out} more come before these; --html has them all)\n"));
    let body: String = more.into_iter().chain(section.entries[left_out..].iter().map(entry)).collect();
    format!("{}\n{}", section.title, indented(&body, 2))
}

fn entry(entry: &Entry) -> String {
    let parts = [&entry.time, &entry.about, &entry.commit, &entry.head];
    let head = parts.into_iter().filter(|part| !part.is_empty()).map(String::as_str).collect::<Vec<_>>().join("  ");
    let cut = (entry.body.lines().count() > LINES).then_some("...");
    let body: String = entry.body.lines().take(LINES).chain(cut).map(|line| shortened(line) + "\n").collect();
    format!("{}\n{}", shortened(&head), indented(&body, 4))
}

fn shortened(line: &str) -> String {
    if line.chars().count() > LETTERS { format!("{line:.LETTERS$}...") } else { line.to_owned() }
}

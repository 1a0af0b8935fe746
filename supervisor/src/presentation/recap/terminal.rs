//! A recap as plain text. Long sections and entries are cut; the page and the JSON have everything.

use jiff::tz::TimeZone;
use nightcrew_core::api::view::RecapView;

use super::story::{Chapter, Section, Story, StoryEntry};
use crate::presentation::text::{first_line, indented};

/// The most entries in one section.
const ENTRIES: usize = 20;
/// The most lines in one entry.
const LINES: usize = 4;
/// The most characters in one line.
const LETTERS: usize = 400;

pub fn text(recap: &RecapView, zone: &TimeZone) -> String {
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
    let goal = if chapter.goal.is_empty() { String::new() } else { format!("  Goal: {}\n", first_line(&chapter.goal)) };
    let sections: String = chapter.sections.iter().map(section).collect();
    format!("\nTeam {}: {}\n{goal}{}", chapter.name, chapter.standing, indented(&sections, 2))
}

fn section(section: &Section) -> String {
    let left_out = section.entries.len().saturating_sub(ENTRIES);
    let more = (left_out > 0).then(|| format!("({left_out} more come before these; --html has them all)\n"));
    let body: String = more.into_iter().chain(section.entries[left_out..].iter().map(entry)).collect();
    format!("{}\n{}", section.title, indented(&body, 2))
}

fn entry(entry: &StoryEntry) -> String {
    let parts = [&entry.time, &entry.about, &entry.commit, &entry.head];
    let head = parts.into_iter().filter(|part| !part.is_empty()).map(String::as_str).collect::<Vec<_>>().join("  ");
    let cut = (entry.body.lines().count() > LINES).then_some("...");
    let body: String = entry.body.lines().take(LINES).chain(cut).map(|line| shortened(line) + "\n").collect();
    format!("{}\n{}", shortened(&head), indented(&body, 4))
}

fn shortened(line: &str) -> String {
    if line.chars().count() > LETTERS { format!("{line:.LETTERS$}...") } else { line.to_owned() }
}

//! Crons, with their next and last runs.

use jiff::Timestamp;
use nightcrew_core::api::view::CronView;

use super::{
    text::{first_line, table},
    time::local_time,
};

pub fn rows(crons: &[CronView]) -> String {
    let time = |at: Timestamp| local_time(at, "%a %F %T");
    table(crons.iter().map(|cron| {
        let next = cron.next_at.map_or("disabled".into(), |at| format!("next {}", time(at)));
        let last = cron
            .last
            .as_ref()
            .map(|last| format!("last {}: {}", time(last.at), first_line(&last.outcome)))
            .unwrap_or_default();
        let skipped = match (cron.skipped, &cron.last) {
            (0, _) => String::new(),
            (count, None) => format!("{count} skipped"),
            (count, _) => format!("; {count} skipped since"),
        };
        [cron.name.clone(), format!("{} ({})", first_line(&cron.line), cron.zone), next, last + &skipped]
    }))
}

//! Reading the history: the event log and the records.

use std::collections::BTreeMap;

use jiff::Timestamp;
use nightcrew_core::{
    api::{Event, EventKind, LoggedEvent},
    ids::TeamId,
    limits::EVENT_PAGE,
};
use redb::{ReadableDatabase, ReadableTable};
use serde::de::{DeserializeOwned, IgnoredAny};

use super::{COUNTERS, Database, EVENTS, EVENTS_OF, RECORDS, Result, StoreError, decode, key_after};

impl Database {
    /// How many events and records cannot be read.
    pub fn unreadable_history(&self) -> Result<usize> {
        let (read, mut count) = (self.0.begin_read()?, 0);
        for row in read.open_table(EVENTS)?.iter()? {
            count += usize::from(decode::<Event>(row?.1.value()).is_err());
        }
        for row in read.open_table(RECORDS)?.iter()? {
            count += usize::from(decode::<IgnoredAny>(row?.1.value()).is_err());
        }
        Ok(count)
    }

    pub fn newest_event(&self) -> Result<u64> {
        Ok(self.0.begin_read()?.open_table(COUNTERS)?.get("events")?.map_or(0, |count| count.value()))
    }

    /// The last `most` records of a shelf, oldest first.
    pub fn records<T: DeserializeOwned>(&self, team: &TeamId, shelf: &str, most: usize) -> Result<Vec<T>> {
        let (table, name) = (self.0.begin_read()?.open_table(RECORDS)?, format!("{team}/{shelf}"));
        let (from, to) = (format!("{name}/"), key_after(&name));
        let newest = table.range(from.as_str()..to.as_str())?.rev().take(most);
        let mut records: Vec<T> = newest.map(|row| decode(row?.1.value())).collect::<Result<_>>()?;
        records.reverse();
        Ok(records)
    }

    /// One page of the log, of the named Team or of all.
    pub fn events(&self, after: u64, team: Option<&TeamId>) -> Result<Vec<LoggedEvent>> {
        let (read, first) = (self.0.begin_read()?, after.saturating_add(1));
        let (log, index) = (read.open_table(EVENTS)?, read.open_table(EVENTS_OF)?);
        let numbers: Vec<u64> = match team {
            None => log.range(first..)?.take(EVENT_PAGE).map(|row| Ok(row?.0.value())).collect::<Result<_>>()?,
            Some(TeamId(id)) => {
                let own = index.range((id.as_str(), first)..=(id.as_str(), u64::MAX))?.take(EVENT_PAGE);
                own.map(|row| Ok(row?.0.value().1)).collect::<Result<_>>()?
            }
        };
        let event = |seq: u64| {
            let value = log.get(seq)?.ok_or_else(|| StoreError::Failed(format!("event {seq} is missing")))?;
            Ok(LoggedEvent { seq, event: decode(value.value())? })
        };
        numbers.into_iter().map(event).collect()
    }

    /// Each Team's events from `since` on, oldest first. The log is read from its end, so its age costs nothing.
    pub fn events_since(&self, since: Timestamp, skips: fn(EventKind) -> bool) -> Result<BTreeMap<TeamId, Vec<Event>>> {
        let (table, mut found) = (self.0.begin_read()?.open_table(EVENTS)?, BTreeMap::<_, Vec<_>>::new());
        for row in table.iter()?.rev() {
            let event: Event = decode(row?.1.value())?;
            if event.at < since {
                break;
            }
            if !skips(event.kind) {
                found.entry(event.team_id.clone()).or_default().push(event);
            }
        }
        found.values_mut().for_each(|events| events.reverse());
        Ok(found)
    }
}

//! The tables of the redb file, and reading and writing them. Keys are strings or numbers, and each value is one byte
//! of format version followed by JSON.

use std::{collections::BTreeMap, fs, io, path::Path};

use jiff::Timestamp;
use nightcrew_core::{
    api::{Event, EventKind, LoggedEvent, Reply},
    ids::TeamId,
    limits::EVENT_PAGE,
    state::{ARCHIVE, Record, RowChange, Rows},
};
use nightcrew_schedules::Moment;
use redb::{ReadableDatabase, ReadableTable, TableDefinition, WriteTransaction};
use serde::{Serialize, de::DeserializeOwned};

const FORMAT: u8 = 1;
const CACHE_BYTES: usize = 16 << 20;
/// A client retries within seconds, so the newest replies are enough.
const RECEIPTS_KEPT: u64 = 4096;

/// The key of the extra row that holds the reading of a Team's clock at its last commit.
pub const CLOCK: &str = "clock";

const COUNTERS: TableDefinition<&str, u64> = TableDefinition::new("counters");
/// The Teams' state, by `TEAM/ROW`.
const ROWS: TableDefinition<&str, &[u8]> = TableDefinition::new("rows");
/// Finished turns, reports and the like, by `TEAM/SHELF/NUMBER`. A shelf is one list of records, such as a tab's turns.
const RECORDS: TableDefinition<&str, &[u8]> = TableDefinition::new("records");
/// Workspaces, peers and the inventories of closes.
const REGISTRY: TableDefinition<&str, &[u8]> = TableDefinition::new("registry");
const EVENTS: TableDefinition<u64, &[u8]> = TableDefinition::new("events");
/// Each Team's numbers in the log, so that reading its events does not go through all others.
const EVENTS_OF: TableDefinition<(&str, u64), ()> = TableDefinition::new("events_of");
/// The reply to each recent request, by the request's id.
const RECEIPTS: TableDefinition<&str, &[u8]> = TableDefinition::new("receipts");
/// Those ids in the order of their commits, so that the oldest can be dropped.
const RECEIPT_ORDER: TableDefinition<u64, &str> = TableDefinition::new("receipt_order");

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the store has format {0}, from a newer nightcrew; this one reads format {FORMAT}")]
    Newer(u64),
    #[error("{0}")]
    Failed(String),
}

macro_rules! failures {
    ($($error:ty),*) => {$(
        impl From<$error> for StoreError {
            fn from(error: $error) -> Self {
                Self::Failed(error.to_string())
            }
        }
    )*};
}

failures!(
    redb::DatabaseError,
    redb::TransactionError,
    redb::TableError,
    redb::StorageError,
    redb::CommitError,
    serde_json::Error,
    io::Error,
    actix::MailboxError
);

pub type Result<T> = std::result::Result<T, StoreError>;

/// What is stored of one decision about a Team.
pub struct Batch {
    pub team: TeamId,
    pub clock: Moment,
    pub rows: Vec<RowChange>,
    pub events: Vec<Event>,
    pub records: Vec<Record>,
    /// The request's id and its reply, so that a retry gets the same answer and does nothing.
    pub receipt: Option<(String, Reply)>,
}

pub enum Write {
    Team(Batch),
    Registry {
        rows: Vec<RowChange>,
        receipt: Option<(String, Reply)>,
    },
    /// Deletes a Team's rows and records. Its events stay in the log.
    Forget(TeamId),
}

pub struct Database(redb::Database);

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        // redb writes to a file when it opens it. So the format is also kept in a file beside it, and a newer store is
        // refused untouched.
        let label = path.with_extension("format");
        match fs::read_to_string(&label).map(|text| text.trim().parse::<u64>()) {
            Ok(Ok(format)) if format > FORMAT.into() => return Err(StoreError::Newer(format)),
            Ok(Ok(_)) => {}
            _ => fs::write(label, FORMAT.to_string())?,
        }
        let database = Self(redb::Builder::new().set_cache_size(CACHE_BYTES).create(path)?);
        match database.0.begin_read()?.open_table(COUNTERS) {
            Ok(counters) => match counters.get("format")?.map(|format| format.value()) {
                Some(format) if format > FORMAT.into() => return Err(StoreError::Newer(format)),
                _ => {}
            },
            Err(redb::TableError::TableDoesNotExist(_)) => database.initialize()?,
            Err(error) => return Err(error.into()),
        }
        if let Err(redb::TableError::TableDoesNotExist(_)) = database.0.begin_read()?.open_table(EVENTS_OF) {
            database.index_events()?;
        }
        Ok(database)
    }

    fn initialize(&self) -> Result<()> {
        let write = self.begin()?;
        write.open_table(COUNTERS)?.insert("format", u64::from(FORMAT))?;
        for table in [ROWS, RECORDS, RECEIPTS, REGISTRY] {
            write.open_table(table)?;
        }
        write.open_table(EVENTS)?;
        Ok(write.commit()?)
    }

    fn index_events(&self) -> Result<()> {
        let write = self.begin()?;
        {
            let mut index = write.open_table(EVENTS_OF)?;
            for row in write.open_table(EVENTS)?.iter()? {
                let (seq, event) = row?;
                index.insert((decode::<Event>(event.value())?.team_id.0.as_str(), seq.value()), ())?;
            }
        }
        Ok(write.commit()?)
    }

    fn begin(&self) -> Result<WriteTransaction> {
        let mut write = self.0.begin_write()?;
        // Reopening after a crash then takes a millisecond, whatever the file's size.
        write.set_quick_repair(true);
        Ok(write)
    }

    /// Stores all of the writes or none, durably.
    pub fn commit(&self, writes: &[Write]) -> Result<()> {
        let transaction = self.begin()?;
        for write in writes {
            match write {
                Write::Team(batch) => add_batch(&transaction, batch)?,
                Write::Registry { rows, receipt } => {
                    change_rows(&transaction, REGISTRY, "", rows)?;
                    add_receipt(&transaction, receipt.as_ref())?;
                }
                Write::Forget(team) => {
                    let (from, to) = (format!("{team}/"), key_after(&team.0));
                    for table in [ROWS, RECORDS] {
                        transaction.open_table(table)?.retain_in(from.as_str()..to.as_str(), |_, _| false)?;
                    }
                }
            }
        }
        Ok(transaction.commit()?)
    }

    pub fn registry(&self) -> Result<Rows> {
        let table = self.0.begin_read()?.open_table(REGISTRY)?;
        let row = |(key, value): (redb::AccessGuard<'_, &str>, redb::AccessGuard<'_, &[u8]>)| {
            Ok((key.value().to_owned(), json_of(value.value())?.to_vec()))
        };
        table.iter()?.map(|found| row(found?)).collect()
    }

    pub fn newest_event(&self) -> Result<u64> {
        Ok(self.0.begin_read()?.open_table(COUNTERS)?.get("events")?.map_or(0, |count| count.value()))
    }

    pub fn team_ids(&self) -> Result<Vec<TeamId>> {
        let (rows, mut ids) = (self.0.begin_read()?.open_table(ROWS)?, Vec::new());
        let mut from = String::new();
        while let Some((key, _)) = rows.range(from.as_str()..)?.next().transpose()? {
            let id = key.value().split('/').next().unwrap_or_default().to_owned();
            from = key_after(&id);
            ids.push(TeamId(id));
        }
        Ok(ids)
    }

    /// A Team's rows, without the archived ones.
    pub fn rows(&self, team: &TeamId) -> Result<Rows> {
        self.rows_between(team, "", ARCHIVE)
    }

    /// A Team's archived rows under `prefix`, which ends with a slash.
    pub fn archived_rows(&self, team: &TeamId, prefix: &str) -> Result<Rows> {
        self.rows_between(team, prefix, &key_after(prefix.trim_end_matches('/')))
    }

    fn rows_between(&self, team: &TeamId, from: &str, to: &str) -> Result<Rows> {
        let (table, prefix, mut rows) = (self.0.begin_read()?.open_table(ROWS)?, format!("{team}/"), Rows::new());
        for row in table.range(format!("{prefix}{from}").as_str()..format!("{prefix}{to}").as_str())? {
            let (key, value) = row?;
            rows.insert(key.value()[prefix.len()..].to_owned(), json_of(value.value())?.to_vec());
        }
        Ok(rows)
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
            None => (first..=self.newest_event()?).take(EVENT_PAGE).collect(),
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

    pub fn receipt(&self, request: &str) -> Result<Option<Reply>> {
        self.0.begin_read()?.open_table(RECEIPTS)?.get(request)?.map(|reply| decode(reply.value())).transpose()
    }
}

fn increment(write: &WriteTransaction, counter: &str) -> Result<u64> {
    let mut counters = write.open_table(COUNTERS)?;
    let number = counters.get(counter)?.map_or(0, |count| count.value()) + 1;
    counters.insert(counter, number)?;
    Ok(number)
}

fn change_rows(
    write: &WriteTransaction,
    table: TableDefinition<&str, &[u8]>,
    prefix: &str,
    changes: &[RowChange],
) -> Result<()> {
    let mut rows = write.open_table(table)?;
    for change in changes {
        let key = format!("{prefix}{}", change.key);
        match &change.value {
            Some(json) => rows.insert(key.as_str(), [&[FORMAT], &json[..]].concat().as_slice())?,
            None => rows.remove(key.as_str())?,
        };
    }
    Ok(())
}

fn add_batch(write: &WriteTransaction, batch: &Batch) -> Result<()> {
    change_rows(write, ROWS, &format!("{}/", batch.team), &batch.rows)?;
    write.open_table(ROWS)?.insert(format!("{}/{CLOCK}", batch.team).as_str(), encode(&batch.clock)?.as_slice())?;
    for event in &batch.events {
        let seq = increment(write, "events")?;
        write.open_table(EVENTS)?.insert(seq, encode(event)?.as_slice())?;
        write.open_table(EVENTS_OF)?.insert((event.team_id.0.as_str(), seq), ())?;
    }
    for record in &batch.records {
        let key = format!("{}/{}/{:020}", batch.team, record.list_key(), increment(write, "records")?);
        write.open_table(RECORDS)?.insert(key.as_str(), encode(record)?.as_slice())?;
    }
    add_receipt(write, batch.receipt.as_ref())
}

fn add_receipt(write: &WriteTransaction, receipt: Option<&(String, Reply)>) -> Result<()> {
    let Some((request, reply)) = receipt else { return Ok(()) };
    let (mut receipts, mut order, number) =
        (write.open_table(RECEIPTS)?, write.open_table(RECEIPT_ORDER)?, increment(write, "receipts")?);
    receipts.insert(request.as_str(), encode(reply)?.as_slice())?;
    order.insert(number, request.as_str())?;
    if let Some(oldest) = order.remove(number.saturating_sub(RECEIPTS_KEPT))? {
        receipts.remove(oldest.value())?;
    }
    Ok(())
}

/// The first key after all that begin with `name/`: `0` is the character after the slash.
fn key_after(name: &str) -> String {
    format!("{name}0")
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = vec![FORMAT];
    serde_json::to_writer(&mut bytes, value)?;
    Ok(bytes)
}

fn json_of(value: &[u8]) -> Result<&[u8]> {
    match value.split_first() {
        Some((&FORMAT, json)) => Ok(json),
        _ => Err(StoreError::Failed("a stored value has an unknown format".into())),
    }
}

fn decode<T: DeserializeOwned>(value: &[u8]) -> Result<T> {
    Ok(serde_json::from_slice(json_of(value)?)?)
}

#[cfg(test)]
mod tests {
    use nightcrew_core::api::EventKind;

    use super::*;

    fn batch(team: &str) -> Batch {
        Batch {
            team: TeamId(team.into()),
            clock: Moment::default(),
            rows: Vec::new(),
            events: Vec::new(),
            records: Vec::new(),
            receipt: None,
        }
    }

    #[test]
    fn the_log_is_read_in_pages_of_500_and_by_team() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open(&folder.path().join("store.redb")).unwrap();
        let event = |number: usize| Event {
            at: jiff::Timestamp::UNIX_EPOCH,
            kind: EventKind::TabReady,
            team: "same name".into(),
            team_id: TeamId(if number < 700 { "early" } else { "late" }.into()),
            task: None,
            tab: None,
            attempt: None,
            used: None,
            text: String::new(),
        };
        database.commit(&[Write::Team(Batch { events: (0..720).map(event).collect(), ..batch("a") })]).unwrap();
        let seqs =
            |after, team| database.events(after, team).unwrap().iter().map(|event| event.seq).collect::<Vec<_>>();
        assert_eq!(seqs(0, None), (1..=500).collect::<Vec<_>>());
        assert_eq!(seqs(500, None), (501..=720).collect::<Vec<_>>());
        assert_eq!(seqs(0, Some(&TeamId("late".into()))), (701..=720).collect::<Vec<_>>());
    }

    #[test]
    fn teams_whose_ids_begin_alike_keep_their_own_rows() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open(&folder.path().join("store.redb")).unwrap();
        let with_row = |team: &str| Batch {
            rows: vec![RowChange { key: "plan".into(), value: Some(team.into()) }],
            ..batch(team)
        };
        database.commit(&["a", "a0", "a1", "b"].map(with_row).map(Write::Team)).unwrap();
        database.commit(&[Write::Forget(TeamId("a1".into()))]).unwrap();
        assert_eq!(database.team_ids().unwrap(), ["a", "a0", "b"].map(|id| TeamId(id.into())));
        assert_eq!(
            database.rows(&TeamId("a".into())).unwrap(),
            Rows::from([("plan".into(), b"a".to_vec()), (CLOCK.into(), b"0".to_vec())])
        );
    }

    #[test]
    fn only_the_newest_receipts_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open(&folder.path().join("store.redb")).unwrap();
        let batches = (0..=RECEIPTS_KEPT)
            .map(|number| Batch { receipt: Some((number.to_string(), Ok(number.into()))), ..batch("a") });
        database.commit(&batches.map(Write::Team).collect::<Vec<_>>()).unwrap();
        assert_eq!(database.receipt("0").unwrap(), None);
        assert_eq!(database.receipt("1").unwrap(), Some(Ok(1.into())));
    }
}

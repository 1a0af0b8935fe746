//! The tables of the redb file, and reading and writing them. Keys are strings or numbers, and each value is one byte
//! of format version followed by JSON.

mod error;
mod history;

use std::fs::File;

use nightcrew_core::{
    api::{Event, Reply},
    ids::TeamId,
    state::{ARCHIVE, ArchiveKind, Record, Registry, RowChange, Rows, Team},
};
use nightcrew_schedules::Moment;
use redb::{ReadableDatabase, ReadableTable, TableDefinition, WriteTransaction, backends::FileBackend};
use serde::{
    Serialize,
    de::{DeserializeOwned, IgnoredAny},
};

pub use self::error::{Result, StoreError};
use super::read_only_file::ReadOnlyFile;

pub(super) const FORMAT: u8 = 1;
/// Enough for the pages that open Teams use. The system caches the file anyway, and whatever reads all of it, such as a
/// backup's check or a reopening after a full disk, fills this cache to its limit.
const CACHE_BYTES: usize = 2 << 20;
/// A client retries within seconds, so the newest replies are enough.
const RECEIPTS_KEPT: u64 = 4096;

/// The key of the extra row that holds the reading of a Team's clock at its last commit.
const CLOCK: &str = "clock";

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
    /// Continues the log after this number, if it has not got that far. Readers have seen the numbers up to it.
    SkipEventsTo(u64),
    /// Deletes the events and records that cannot be read.
    DropUnreadableHistory,
}

pub struct Database(redb::Database);

impl Database {
    /// Makes a new store in an empty file.
    pub fn create(file: File) -> Result<Self> {
        let database =
            Self(redb::Builder::new().set_cache_size(CACHE_BYTES).create_with_backend(FileBackend::new(file))?);
        database.initialize().map(|()| database)
    }

    /// Opens a file that has passed [`Self::verified`]. On a damaged one redb may panic.
    pub fn open(file: File) -> Result<Self> {
        let database =
            Self(redb::Builder::new().set_cache_size(CACHE_BYTES).create_with_backend(FileBackend::new(file))?);
        if let Err(redb::TableError::TableDoesNotExist(_)) = database.0.begin_read()?.open_table(EVENTS_OF) {
            database.index_events()?;
        }
        Ok(database)
    }

    /// Verifies the checksum of every page in use, and returns the store for reading. The file is never written.
    pub fn verified(file: File) -> Result<Self> {
        let damaged = |why: &dyn std::fmt::Display| StoreError::Damaged(format!("is damaged ({why})"));
        let file = ReadOnlyFile::new(file)?;
        // redb would make a new database in it.
        if file.is_empty() {
            return Err(damaged(&"the file is empty"));
        }
        let open = || -> Result<(Self, u64)> {
            let mut builder = redb::Builder::new();
            let database =
                builder.set_cache_size(CACHE_BYTES).set_check_integrity_on_open(true).create_with_backend(file)?;
            let format = database.begin_read()?.open_table(COUNTERS)?.get("format")?.map_or(0, |format| format.value());
            Ok((Self(database), format))
        };
        match std::panic::catch_unwind(std::panic::AssertUnwindSafe(open)) {
            Ok(Ok((_, format))) if format > FORMAT.into() => Err(StoreError::Newer(format)),
            Ok(Ok((database, _))) => Ok(database),
            Ok(Err(error)) => Err(damaged(&error)),
            Err(_) => Err(damaged(&"its pages make no sense")),
        }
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
                &Write::SkipEventsTo(number) => {
                    transaction.open_table(COUNTERS)?.insert("events", number.max(self.newest_event()?))?;
                }
                Write::DropUnreadableHistory => {
                    transaction.open_table(EVENTS)?.retain(|_, event| decode::<Event>(event).is_ok())?;
                    transaction.open_table(RECORDS)?.retain(|_, record| decode::<IgnoredAny>(record).is_ok())?;
                    let log = transaction.open_table(EVENTS)?;
                    transaction.open_table(EVENTS_OF)?.retain(|(_, seq), ()| !matches!(log.get(seq), Ok(None)))?;
                }
            }
        }
        Ok(transaction.commit()?)
    }

    pub fn registry(&self) -> Result<Registry> {
        let table = self.0.begin_read()?.open_table(REGISTRY)?;
        let row = |(key, value): (redb::AccessGuard<'_, &str>, redb::AccessGuard<'_, &[u8]>)| {
            Ok((key.value().to_owned(), json_of(value.value())?.to_vec()))
        };
        Registry::from_rows(&table.iter()?.map(|found| row(found?)).collect::<Result<_>>()?).map_err(StoreError::Failed)
    }

    /// A Team's state without its archives, and the reading of its clock at the last commit.
    pub fn team(&self, id: &TeamId) -> Result<(Team, Moment)> {
        let rows = self.rows(id)?;
        let clock = serde_json::from_slice(rows.get(CLOCK).map_or(&[], Vec::as_slice))?;
        Ok((Team::from_rows(&rows).map_err(StoreError::Failed)?, clock))
    }

    pub fn team_with_archives(&self, id: &TeamId) -> Result<(Team, Moment)> {
        let (mut team, clock) = self.team(id)?;
        for kind in ArchiveKind::ALL {
            team.load_archive(kind.parse(&self.archived_rows(id, &kind.prefix())?).map_err(StoreError::Failed)?);
        }
        Ok((team, clock))
    }

    /// Reads all of a Team's rows. Archived ones are parsed one at a time, so that their number costs no memory.
    pub fn check_team(&self, id: &TeamId) -> Result<()> {
        self.team(id)?;
        let (table, team) = (self.0.begin_read()?.open_table(ROWS)?, format!("{id}/"));
        for kind in ArchiveKind::ALL {
            let from = format!("{team}{}", kind.prefix());
            for row in table.range(from.as_str()..key_after(from.trim_end_matches('/')).as_str())? {
                let (key, value) = row?;
                let row = (key.value()[team.len()..].to_owned(), json_of(value.value())?.to_vec());
                kind.parse(&Rows::from([row])).map_err(StoreError::Failed)?;
            }
        }
        Ok(())
    }

    /// The keys of all of a Team's rows, also of those that cannot be read.
    pub fn row_keys(&self, team: &TeamId) -> Result<Vec<String>> {
        let (table, prefix) = (self.0.begin_read()?.open_table(ROWS)?, format!("{team}/"));
        let rows = table.range(prefix.as_str()..key_after(&team.0).as_str())?;
        rows.map(|row| Ok(row?.0.value()[prefix.len()..].to_owned())).collect()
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
        let database = Database::create(tempfile::tempfile().unwrap()).unwrap();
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
        let database = Database::create(tempfile::tempfile().unwrap()).unwrap();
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
        let database = Database::create(tempfile::tempfile().unwrap()).unwrap();
        let batches = (0..=RECEIPTS_KEPT)
            .map(|number| Batch { receipt: Some((number.to_string(), Ok(number.into()))), ..batch("a") });
        database.commit(&batches.map(Write::Team).collect::<Vec<_>>()).unwrap();
        assert_eq!(database.receipt("0").unwrap(), None);
        assert_eq!(database.receipt("1").unwrap(), Some(Ok(1.into())));
    }
}

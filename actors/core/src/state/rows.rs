//! A Team, and the registry, as JSON rows under plain keys. A decision writes only the rows that it changed.

use std::{collections::BTreeMap, fmt::Display, sync::Arc};

use serde::{Serialize, de::DeserializeOwned};

use super::{
    ARCHIVE, Archived, Blueprint, Cron, Go, Inventory, Message, Notice, Pending, Registry, Table, Team, Workspace,
    archive::Row,
};

/// The key under which `Team::config` is stored.
const CONFIG_ROW: &str = "charter";

pub type Rows = BTreeMap<String, Vec<u8>>;

/// A row to write, or with no value, to delete.
#[derive(Clone, Debug)]
pub struct RowChange {
    pub key: String,
    pub value: Option<Vec<u8>>,
}

impl Team {
    /// The rows that turn `old` into this state. With no old state, all of them.
    pub fn changes_since(&self, old: Option<&Self>) -> Vec<RowChange> {
        let mut changes = Vec::new();
        if old.is_none_or(|old| !Arc::ptr_eq(&old.config, &self.config)) {
            changes.push(written(CONFIG_ROW, &*self.config));
        }
        single(&mut changes, "life", &self.life, old.map(|old| &old.life));
        single(&mut changes, "plan", &self.plan, old.map(|old| &old.plan));
        single(&mut changes, "waves", &self.waves, old.map(|old| &old.waves));
        single(&mut changes, "curator", &self.curator, old.map(|old| &old.curator));
        single(&mut changes, "spending", &self.spending, old.map(|old| &old.spending));
        single(&mut changes, "surroundings", &self.surroundings, old.map(|old| &old.surroundings));
        single(&mut changes, "repository", &self.repository, old.map(|old| &old.repository));
        if self.pull_request.is_some() {
            single(&mut changes, "pull_request", &self.pull_request, old.map(|old| &old.pull_request));
        }
        if self.last_word.is_some() {
            single(&mut changes, "last_word", &self.last_word, old.map(|old| &old.last_word));
        }
        if old.map_or(self.warm != super::WarmLanes::default(), |old| old.warm != self.warm) {
            changes.push(written("warm_lanes", &self.warm));
        }
        single(&mut changes, "counter", &self.counter, old.map(|old| &old.counter));
        single(&mut changes, "screens", &self.screens, old.map(|old| &old.screens));
        archived(&mut changes, &self.tasks, old.map(|old| &old.tasks));
        archived(&mut changes, &self.tabs, old.map(|old| &old.tabs));
        table(&mut changes, "message", &self.queue, old.map(|old| &old.queue));
        table(&mut changes, "notice", &self.notices, old.map(|old| &old.notices));
        table(&mut changes, "cron", &self.crons, old.map(|old| &old.crons));
        table(&mut changes, "blueprint", &self.blueprints, old.map(|old| &old.blueprints));
        table(&mut changes, "go", &self.gos, old.map(|old| &old.gos));
        table(&mut changes, "effect", &self.effects, old.map(|old| &old.effects));
        changes
    }

    /// The config alone, of a Team whose other rows may be unreadable.
    pub fn config_in(rows: &Rows) -> Option<super::TeamConfig> {
        read(rows, CONFIG_ROW).ok()
    }

    pub fn name_in(rows: &Rows) -> Option<String> {
        Some(read::<serde_json::Value>(rows, CONFIG_ROW).ok()?.get("name")?.as_str()?.to_owned())
    }

    /// Reads a Team back, without its archives. The error names the row that could not be read.
    pub fn from_rows(rows: &Rows) -> Result<Self, String> {
        Ok(Self {
            config: Arc::new(read(rows, CONFIG_ROW)?),
            life: read(rows, "life")?,
            plan: read(rows, "plan")?,
            waves: read(rows, "waves")?,
            curator: read(rows, "curator")?,
            spending: read(rows, "spending")?,
            surroundings: read_or_default(rows, "surroundings")?,
            repository: read_or_default(rows, "repository")?,
            pull_request: read_or_default(rows, "pull_request")?,
            last_word: read_or_default(rows, "last_word")?,
            warm: read_or_default(rows, "warm_lanes")?,
            counter: read(rows, "counter")?,
            tasks: read_archived(rows)?,
            tabs: read_archived(rows)?,
            screens: read(rows, "screens")?,
            queue: read_table(rows, "message/", |message: &Message| message.id)?,
            notices: read_table(rows, "notice/", |notice: &Notice| notice.id)?,
            crons: read_table(rows, "cron/", |cron: &Cron| cron.spec.name.to_lowercase())?,
            armed: BTreeMap::new(),
            peers: Arc::default(),
            blueprints: read_table(rows, "blueprint/", |blueprint: &Blueprint| blueprint.name.to_lowercase())?,
            gos: read_table(rows, "go/", |go: &Go| go.number)?,
            effects: read_table(rows, "effect/", |pending: &Pending| pending.id)?,
        })
    }
}

impl Registry {
    pub fn changes_since(&self, old: &Self) -> Vec<RowChange> {
        let mut changes = Vec::new();
        table(&mut changes, "workspace", &self.workspaces, Some(&old.workspaces));
        table(&mut changes, "peer", &self.peers, Some(&old.peers));
        table(&mut changes, "pool", &self.pools, Some(&old.pools));
        table(&mut changes, "intake", &self.intakes, Some(&old.intakes));
        table(&mut changes, "close", &self.closes, Some(&old.closes));
        changes
    }

    pub fn from_rows(rows: &Rows) -> Result<Self, String> {
        Ok(Self {
            workspaces: read_table(rows, "workspace/", |workspace: &Workspace| Workspace::key(&workspace.git_folder))?,
            peers: read_table(rows, "peer/", |peer: &super::Peer| peer.name.clone())?,
            pools: read_table(rows, "pool/", |pool: &super::Pool| pool.order.name.clone())?,
            intakes: read_table(rows, "intake/", super::Intake::key)?,
            closes: read_table(rows, "close/", |inventory: &Inventory| inventory.number)?,
        })
    }
}

fn written(key: &str, value: &impl Serialize) -> RowChange {
    let bytes = serde_json::to_vec(value).expect("state holds only what arrived as JSON");
    RowChange { key: key.to_owned(), value: Some(bytes) }
}

fn single<V: Serialize + PartialEq>(changes: &mut Vec<RowChange>, key: &str, new: &V, old: Option<&V>) {
    if old != Some(new) {
        changes.push(written(key, new));
    }
}

fn table<K, V>(changes: &mut Vec<RowChange>, kind: &str, new: &Table<K, V>, old: Option<&Table<K, V>>)
where
    K: Ord + Clone + Display,
    V: Clone + PartialEq + Serialize,
{
    for (id, row) in new.changes_since(old.unwrap_or(&Table::default())) {
        let key = format!("{kind}/{id}");
        changes.push(match row {
            Some(row) => written(&key, row),
            None => RowChange { key, value: None },
        });
    }
}

fn count_key<V: Row>() -> String {
    format!("archived_{}s", V::KIND)
}

fn archived<V: Row + Serialize>(changes: &mut Vec<RowChange>, new: &Archived<V>, old: Option<&Archived<V>>) {
    let kind = format!("{ARCHIVE}{}", V::KIND);
    table(changes, V::KIND, &new.current, old.map(|old| &old.current));
    single(changes, &count_key::<V>(), &new.count, old.map(|old| &old.count));
    let Some(old) = old else {
        return changes.extend(new.archived().map(|(id, row)| written(&format!("{kind}/{id}"), row)));
    };
    changes
        .extend(new.leaving.difference(&old.leaving).map(|id| RowChange { key: format!("{kind}/{id}"), value: None }));
    table(changes, &kind, &new.entering, Some(&old.entering));
}

fn read_archived<V: Row>(rows: &Rows) -> Result<Archived<V>, String> {
    let count = read_or_default(rows, &count_key::<V>())?;
    Ok(Archived::new(read_table(rows, &format!("{}/", V::KIND), V::key)?, count))
}

fn read_or_default<V: DeserializeOwned + Default>(rows: &Rows, key: &str) -> Result<V, String> {
    if rows.contains_key(key) { read(rows, key) } else { Ok(V::default()) }
}

fn read<V: DeserializeOwned>(rows: &Rows, key: &str) -> Result<V, String> {
    let bytes = rows.get(key).ok_or_else(|| format!("row {key} is missing"))?;
    serde_json::from_slice(bytes).map_err(|error| format!("row {key}: {error}"))
}

pub(super) fn read_table<K, V>(rows: &Rows, prefix: &str, id: impl Fn(&V) -> K) -> Result<Table<K, V>, String>
where
    K: Ord + Clone,
    V: Clone + PartialEq + DeserializeOwned,
{
    let mut table = Table::default();
    for key in rows.keys().filter(|key| key.starts_with(prefix)) {
        let row = read(rows, key)?;
        table.insert(id(&row), row);
    }
    Ok(table)
}

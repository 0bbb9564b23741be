//! Takes another store's results into this one.

use rusqlite::types::Value;
use rusqlite::{Connection, Params, Row, params, params_from_iter};

use crate::database::Store;
use crate::error::StoreError;
use crate::keys::fact::{DATED, LATEST_STUDY};
use crate::studies;

/// Of two measurements of one trial, the later stays, unless only the other has an energy.
const TAKE_TRIAL: &str = "
    INSERT INTO trials (study, key, config, outcome, time_ns, measurement, seed, saved_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (study, key) DO UPDATE SET
        outcome = excluded.outcome, time_ns = excluded.time_ns, measurement = excluded.measurement, saved_at = excluded.saved_at
    WHERE CASE
        WHEN outcome = 'ok' AND excluded.outcome = 'ok'
            AND (measurement -> '$.metrics.energy' IS NULL) != (excluded.measurement -> '$.metrics.energy' IS NULL)
        THEN measurement -> '$.metrics.energy' IS NULL
        ELSE excluded.saved_at > saved_at
    END";

impl Store {
    /// Takes all of `part` or none of it, and returns how many trials were new or newer. Every key holds the device's
    /// identity, so unlike devices stay apart.
    pub fn merge(&self, part: &Self) -> Result<usize, StoreError> {
        let contents = part.with_connection(Snapshot::read)?;
        self.in_transaction(|transaction| {
            let mut taken = 0;
            for study in contents.studies {
                taken += take_study(transaction, study)?;
            }
            take_facts(transaction, contents.facts)?;
            Ok(taken)
        })
    }
}

/// The columns of one row, which are copied without being understood.
type RawRow = Vec<Value>;

/// All that a store holds at one moment.
struct Snapshot {
    studies: Vec<StudyRows>,
    facts: Vec<RawRow>,
}

/// One study, with the rows of other tables that refer to it.
struct StudyRows {
    kernel: String,
    device: String,
    settled: Option<String>,
    keys: Vec<String>,
    trials: Vec<RawRow>,
}

impl Snapshot {
    fn read(connection: &mut Connection) -> rusqlite::Result<Self> {
        let snapshot = connection.transaction()?;
        let mut query = snapshot.prepare("SELECT id, kernel, device, settled FROM studies ORDER BY id")?;
        let studies = query.query_map([], |row| StudyRows::read(&snapshot, row))?.collect::<Result<_, _>>()?;
        let facts = raw_rows(&snapshot, "SELECT key, value FROM facts", [])?;
        Ok(Self { studies, facts })
    }
}

impl StudyRows {
    fn read(connection: &Connection, study: &Row) -> rusqlite::Result<Self> {
        const TRIALS: &str =
            "SELECT key, config, outcome, time_ns, measurement, seed, saved_at FROM trials WHERE study = ? ORDER BY id";
        let id: i64 = study.get(0)?;
        let mut query = connection.prepare("SELECT key FROM study_keys WHERE study = ?")?;
        let keys = query.query_map([id], |row| row.get(0))?.collect::<Result<_, _>>()?;
        let trials = raw_rows(connection, TRIALS, [id])?;
        Ok(Self { kernel: study.get(1)?, device: study.get(2)?, settled: study.get(3)?, keys, trials })
    }
}

/// Returns how many of the study's trials were new or newer.
fn take_study(connection: &Connection, study: StudyRows) -> rusqlite::Result<usize> {
    let keys: Vec<&str> = study.keys.iter().map(String::as_str).collect();
    let id = studies::find_or_create(connection, &keys, &study.kernel, &study.device)?.0;
    connection
        .execute("UPDATE studies SET settled = ? WHERE id = ? AND settled IS NULL", params![study.settled, id])?;
    let mut taken = 0;
    for trial in study.trials {
        let columns = std::iter::once(Value::Integer(id)).chain(trial);
        taken += connection.execute(TAKE_TRIAL, params_from_iter(columns))?;
    }
    Ok(taken)
}

/// A fact that is already there stays, unless it names a latest study or has an earlier date.
fn take_facts(connection: &Connection, facts: Vec<RawRow>) -> rusqlite::Result<()> {
    let take_fact = format!(
        "INSERT INTO facts VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value
         WHERE key LIKE '{LATEST_STUDY}%' OR (key LIKE '{DATED} %' AND excluded.value ->> '$.at' > value ->> '$.at')"
    );
    for fact in facts {
        connection.execute(&take_fact, params_from_iter(fact))?;
    }
    Ok(())
}

fn raw_rows(connection: &Connection, query: &str, parameters: impl Params) -> rusqlite::Result<Vec<RawRow>> {
    let mut statement = connection.prepare(query)?;
    let columns = statement.column_count();
    statement.query_map(parameters, |row| (0..columns).map(|column| row.get(column)).collect())?.collect()
}

//! Takes another store's results into this one.

use rusqlite::types::Value;
use rusqlite::{Connection, TransactionBehavior, params, params_from_iter};

use super::{Store, StoreError, open_study};

/// Such a fact names the latest study of a task on a device, so the one that arrives replaces the one that is there.
pub(crate) const LATEST_STUDY: &str = "latest study";

/// Of two measurements of one trial, the later stays.
const TAKE_TRIAL: &str = "
    INSERT INTO trials (study, key, config, outcome, time_ns, measurement, seed, saved_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (study, key) DO UPDATE SET
        outcome = excluded.outcome, time_ns = excluded.time_ns, measurement = excluded.measurement, saved_at = excluded.saved_at
    WHERE excluded.saved_at > saved_at";

struct Study {
    kernel: String,
    device: String,
    settled: Option<String>,
    keys: Vec<String>,
    trials: Vec<Vec<Value>>,
}

impl Store {
    /// All of `part` or none of it. Returns how many trials were new or newer. Every key holds the device's identity,
    /// so unlike devices stay apart.
    pub fn merge(&self, part: &Self) -> Result<usize, StoreError> {
        let (studies, facts) = part.with(|connection| {
            let snapshot = connection.transaction()?;
            Ok((studies(&snapshot)?, rows(&snapshot, "SELECT key, value FROM facts", [])?))
        })?;
        self.with(|connection| {
            let (transaction, mut taken) = (connection.transaction_with_behavior(TransactionBehavior::Immediate)?, 0);
            for Study { kernel, device, settled, keys, trials } in studies {
                let id = open_study(&transaction, &keys.iter().map(String::as_str).collect::<Vec<_>>(), &kernel, &device)?.0;
                transaction.execute("UPDATE studies SET settled = ? WHERE id = ? AND settled IS NULL", params![settled, id])?;
                for trial in trials {
                    taken += transaction.execute(TAKE_TRIAL, params_from_iter([id.into()].into_iter().chain(trial)))?;
                }
            }
            let take_fact = format!("INSERT INTO facts VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value WHERE key LIKE '{LATEST_STUDY}%'");
            facts.into_iter().try_for_each(|fact| transaction.execute(&take_fact, params_from_iter(fact)).map(drop))?;
            transaction.commit().map(|()| taken)
        })
    }
}

fn studies(connection: &Connection) -> rusqlite::Result<Vec<Study>> {
    const TRIALS: &str =
        "SELECT key, config, outcome, time_ns, measurement, seed, saved_at FROM trials WHERE study = ? ORDER BY id";
    let study = |row: &rusqlite::Row| {
        let id: i64 = row.get(0)?;
        let keys = connection
            .prepare("SELECT key FROM study_keys WHERE study = ?")?
            .query_map([id], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        Ok(Study {
            kernel: row.get(1)?,
            device: row.get(2)?,
            settled: row.get(3)?,
            keys,
            trials: rows(connection, TRIALS, [id])?,
        })
    };
    connection.prepare("SELECT id, kernel, device, settled FROM studies ORDER BY id")?.query_map([], study)?.collect()
}

fn rows(connection: &Connection, query: &str, parameters: impl rusqlite::Params) -> rusqlite::Result<Vec<Vec<Value>>> {
    let mut statement = connection.prepare(query)?;
    let columns = statement.column_count();
    statement.query_map(parameters, |row| (0..columns).map(|column| row.get(column)).collect())?.collect()
}

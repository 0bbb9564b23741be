//! Takes another store's results into this one.

use rusqlite::types::Value;
use rusqlite::{Connection, TransactionBehavior, params, params_from_iter};

use super::facts::DATED;
use super::{Store, StoreError, open_study};

/// Such a fact names the latest study of a task on a device, so the one that arrives replaces the one that is there.
pub(crate) const LATEST_STUDY: &str = "latest study";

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
            let take_fact = format!(
                "INSERT INTO facts VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value
                 WHERE key LIKE '{LATEST_STUDY}%' OR (key LIKE '{DATED} %' AND excluded.value ->> '$.at' > value ->> '$.at')"
            );
            for fact in facts {
                transaction.execute(&take_fact, params_from_iter(fact))?;
            }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Measurement;
    use crate::store::StoredTrial;

    #[test]
    fn the_later_measurement_stays_unless_that_would_lose_an_energy() {
        let folder = tempfile::tempdir().unwrap();
        let store = |name: &str, day: u64, energy: Option<f64>| {
            let (store, metrics) =
                (Store::open(&folder.path().join(name)).unwrap(), energy.map(|joules| ("energy".into(), joules)));
            let measurement =
                Measurement { samples: vec![day], metrics: metrics.into_iter().collect(), ..Measurement::default() };
            let study = store.open_study(&["study"], "kernel", "device").unwrap();
            store
                .save(study, &StoredTrial { key: "trial".into(), settings: Default::default(), measurement }, 0)
                .unwrap();
            store
                .with(|connection| connection.execute("UPDATE trials SET saved_at = ?", [format!("2020-01-0{day}")]))
                .unwrap();
            store
        };
        let all = store("all", 3, None);
        let after = |part: Store| {
            (
                all.merge(&part).unwrap(),
                all.trials(all.find_study("study").unwrap().unwrap()).unwrap()[0].measurement.samples[0],
            )
        };
        let parts = [store("a", 2, None), store("b", 4, None), store("c", 1, Some(0.5)), store("d", 5, None)];
        assert_eq!(parts.map(after), [(0, 3), (1, 4), (1, 1), (0, 1)]);
    }
}

//! Reads and writes objects, streams and pointers within one transaction.

use std::path::Path;

use nexa_core::digest::Digest;
use rusqlite::types::FromSql;
use rusqlite::{Connection, Params, Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::mac::RowLocation;
use crate::{HmacKey, StoreError};

pub struct Transaction<'a> {
    connection: &'a Connection,
    key: &'a HmacKey,
    /// The store's path, for error messages.
    path: &'a Path,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry<T> {
    /// The sequence number, which increases across all streams and is never reused.
    pub sequence: u64,
    pub value: T,
}

impl<'a> Transaction<'a> {
    pub(crate) fn new(connection: &'a Connection, key: &'a HmacKey, path: &'a Path) -> Self {
        Self {
            connection,
            key,
            path,
        }
    }

    /// Stores `value` as canonical JSON, and returns `Digest::from_value(value)`.
    pub fn put_object(&self, kind: &str, value: &impl Serialize) -> Result<Digest, StoreError> {
        self.put_bytes(kind, nexa_core::json::to_canonical(value).as_bytes())
    }

    pub fn put_bytes(&self, kind: &str, body: &[u8]) -> Result<Digest, StoreError> {
        let digest = Digest::from_bytes(body);
        // Storing an object again repairs a corrupted copy.
        self.execute_sql(
            "INSERT INTO objects VALUES (?1, ?2, ?3)
             ON CONFLICT DO UPDATE SET body = ?3 WHERE body IS NOT ?3",
            params![kind, digest.to_string(), body],
        )?;
        Ok(digest)
    }

    pub fn get_object<T: DeserializeOwned>(
        &self,
        kind: &str,
        digest: Digest,
    ) -> Result<T, StoreError> {
        self.decode_value(&self.get_bytes(kind, digest)?, kind)
    }

    /// Returns the object's body, after verifying it against `digest`.
    pub fn get_bytes(&self, kind: &str, digest: Digest) -> Result<Vec<u8>, StoreError> {
        let id = digest.to_string();
        let mut bodies: Vec<Vec<u8>> = self.query_rows(
            "SELECT CAST(body AS BLOB) FROM objects WHERE kind = ? AND digest = ?",
            [kind, &id],
            |row| self.get_column(row, 0),
        )?;
        match bodies.pop() {
            Some(body) if Digest::from_bytes(&body) == digest => Ok(body),
            Some(_) => Err(self.create_corruption_error(format!("{kind} {id}"))),
            None => Err(StoreError::Missing {
                kind: kind.into(),
                id,
            }),
        }
    }

    pub fn remove_object(&self, kind: &str, digest: Digest) -> Result<(), StoreError> {
        self.execute_sql(
            "DELETE FROM objects WHERE kind = ? AND digest = ?",
            params![kind, digest.to_string()],
        )
    }

    /// Returns the digest of the only object of `kind` whose digest starts with `prefix`.
    pub fn find_object_by_prefix(&self, kind: &str, prefix: &str) -> Result<Digest, StoreError> {
        let digests: Vec<String> = self.query_rows(
            "SELECT digest FROM objects WHERE kind = ? AND digest >= ? AND digest < ? LIMIT 2",
            [kind, prefix, &get_prefix_upper_bound(prefix)],
            |row| self.get_column(row, 0),
        )?;
        match digests.as_slice() {
            [digest] if !prefix.is_empty() => digest
                .parse()
                .map_err(|_| self.create_corruption_error(format!("{kind} {digest}"))),
            [_, _] => Err(StoreError::Ambiguous {
                kind: kind.into(),
                prefix: prefix.into(),
            }),
            _ => Err(StoreError::Missing {
                kind: kind.into(),
                id: prefix.into(),
            }),
        }
    }

    /// Appends `value` to `stream`, and returns its sequence number.
    pub fn append_entry(&self, stream: &str, value: &impl Serialize) -> Result<u64, StoreError> {
        let body = self.encode_value(value, stream)?;
        let sequence = self.get_latest_sequence()?.cast_signed().saturating_add(1);
        let mac = self
            .key
            .compute_mac(RowLocation::Entry { stream, sequence }, &body);
        self.execute_sql(
            "INSERT INTO entries VALUES (?, ?, ?, ?, ?)",
            params![sequence, self.key.get_key_id(), stream, body, mac],
        )?;
        Ok(sequence.cast_unsigned())
    }

    pub fn get_last_entry<T: DeserializeOwned>(
        &self,
        stream: &str,
    ) -> Result<Option<Entry<T>>, StoreError> {
        let mut rows = self.query_rows(
            "SELECT sequence, CAST(body AS BLOB), seal FROM entries
                 WHERE signer = ? AND stream = ? ORDER BY sequence DESC LIMIT 1",
            params![self.key.get_key_id(), stream],
            |row| self.decode_entry(stream, row),
        )?;
        Ok(rows.pop())
    }

    /// Returns the entries of `stream` with a sequence number above `after_sequence`, oldest first.
    pub fn list_entries<T: DeserializeOwned>(
        &self,
        stream: &str,
        after_sequence: u64,
    ) -> Result<Vec<Entry<T>>, StoreError> {
        let after_sequence = i64::try_from(after_sequence).unwrap_or(i64::MAX);
        self.query_rows(
            "SELECT sequence, CAST(body AS BLOB), seal FROM entries
                 WHERE signer = ? AND stream = ? AND sequence > ? ORDER BY sequence",
            params![self.key.get_key_id(), stream, after_sequence],
            |row| self.decode_entry(stream, row),
        )
    }

    /// Returns the highest sequence number assigned so far, or 0.
    pub fn get_latest_sequence(&self) -> Result<u64, StoreError> {
        let mut sequences: Vec<i64> = self.query_rows(
            "SELECT seq FROM sqlite_sequence WHERE name = 'entries'",
            [],
            |row| self.get_column(row, 0),
        )?;
        Ok(sequences.pop().unwrap_or(0).max(0).cast_unsigned())
    }

    pub fn get_pointer<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, StoreError> {
        let mut rows = self.query_rows(
            "SELECT name, CAST(body AS BLOB), seal FROM pointers WHERE signer = ? AND name = ?",
            params![self.key.get_key_id(), name],
            |row| self.verify_row(RowLocation::Pointer { name }, row),
        )?;
        Ok(rows.pop())
    }

    /// Returns every pointer whose name starts with `prefix`, sorted by name.
    pub fn list_pointers<T: DeserializeOwned>(
        &self,
        prefix: &str,
    ) -> Result<Vec<(String, T)>, StoreError> {
        self.query_rows(
            "SELECT name, CAST(body AS BLOB), seal FROM pointers
                 WHERE signer = ? AND name >= ? AND name < ? ORDER BY name",
            params![
                self.key.get_key_id(),
                prefix,
                get_prefix_upper_bound(prefix)
            ],
            |row| {
                let name: String = self.get_column(row, 0)?;
                let value = self.verify_row(RowLocation::Pointer { name: &name }, row)?;
                Ok((name, value))
            },
        )
    }

    pub fn set_pointer(&self, name: &str, value: &impl Serialize) -> Result<(), StoreError> {
        let body = self.encode_value(value, name)?;
        let mac = self.key.compute_mac(RowLocation::Pointer { name }, &body);
        self.execute_sql(
            "INSERT OR REPLACE INTO pointers VALUES (?, ?, ?, ?)",
            params![self.key.get_key_id(), name, body, mac],
        )
    }

    /// Sets the pointer `name` to `value` if it equals `expected`. Otherwise fails with
    /// [`StoreError::Conflict`].
    pub fn swap_pointer<T: Serialize + DeserializeOwned + PartialEq>(
        &self,
        name: &str,
        expected: Option<&T>,
        value: &T,
    ) -> Result<(), StoreError> {
        if self.get_pointer::<T>(name)?.as_ref() != expected {
            return Err(StoreError::Conflict { name: name.into() });
        }
        self.set_pointer(name, value)
    }

    pub fn remove_pointer(&self, name: &str) -> Result<(), StoreError> {
        self.execute_sql(
            "DELETE FROM pointers WHERE signer = ? AND name = ?",
            params![self.key.get_key_id(), name],
        )
    }

    fn execute_sql(&self, sql: &str, parameters: impl Params) -> Result<(), StoreError> {
        self.connection
            .prepare_cached(sql)
            .and_then(|mut statement| statement.execute(parameters))
            .map_err(StoreError::from_sqlite(self.path))?;
        Ok(())
    }

    fn query_rows<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        convert_row: impl Fn(&Row) -> Result<T, StoreError>,
    ) -> Result<Vec<T>, StoreError> {
        let to_error = StoreError::from_sqlite(self.path);
        let mut statement = self.connection.prepare_cached(sql).map_err(&to_error)?;
        let rows = statement.query_map(parameters, |row| Ok(convert_row(row)));
        rows.map_err(&to_error)?
            .map(|row| row.map_err(&to_error)?)
            .collect()
    }

    fn get_column<T: FromSql>(&self, row: &Row, index: usize) -> Result<T, StoreError> {
        row.get(index).map_err(StoreError::from_sqlite(self.path))
    }

    fn decode_entry<T: DeserializeOwned>(
        &self,
        stream: &str,
        row: &Row,
    ) -> Result<Entry<T>, StoreError> {
        let sequence: i64 = self.get_column(row, 0)?;
        Ok(Entry {
            sequence: sequence.cast_unsigned(),
            value: self.verify_row(RowLocation::Entry { stream, sequence }, row)?,
        })
    }

    /// Verifies the MAC in column 2 of `row`, and decodes the body in column 1.
    fn verify_row<T: DeserializeOwned>(
        &self,
        location: RowLocation,
        row: &Row,
    ) -> Result<T, StoreError> {
        let body: Vec<u8> = self.get_column(row, 1)?;
        let mac: Vec<u8> = self.get_column(row, 2)?;
        if !self.key.is_valid_mac(location, &body, &mac) {
            return Err(self.create_corruption_error(location.to_string()));
        }
        self.decode_value(&body, location)
    }

    fn encode_value(&self, value: &impl Serialize, record: &str) -> Result<Vec<u8>, StoreError> {
        serde_json::to_vec(value).map_err(|source| StoreError::Malformed {
            path: self.path.into(),
            record: record.into(),
            source,
        })
    }

    fn decode_value<T: DeserializeOwned>(
        &self,
        body: &[u8],
        record: impl ToString,
    ) -> Result<T, StoreError> {
        serde_json::from_slice(body).map_err(|source| StoreError::Malformed {
            path: self.path.into(),
            record: record.to_string(),
            source,
        })
    }

    fn create_corruption_error(&self, record: String) -> StoreError {
        StoreError::Corrupted {
            path: self.path.into(),
            record,
        }
    }
}

/// Returns a string that sorts after every name that starts with `prefix`.
fn get_prefix_upper_bound(prefix: &str) -> String {
    format!("{prefix}{}", char::MAX)
}

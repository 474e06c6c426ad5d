//! The SQL fragments that differ between SQLite and PostgreSQL.

/// A kind of database.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// SQLite.
    Sqlite,
    /// PostgreSQL.
    Postgres,
}

impl Dialect {
    /// An expression for the database's current Unix time in milliseconds.
    pub(crate) fn now_sql(self) -> &'static str {
        match self {
            Self::Sqlite => "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
            Self::Postgres => "(extract(epoch FROM statement_timestamp()) * 1000)::bigint",
        }
    }

    /// The locking clause of a `SELECT` whose rows are then updated. SQLite needs none, since it
    /// has a single writer.
    pub(crate) fn skip_locked_sql(self) -> &'static str {
        match self {
            Self::Sqlite => "",
            Self::Postgres => "FOR UPDATE SKIP LOCKED",
        }
    }

    /// A membership test against the rows of `subquery`. With an array, PostgreSQL does an index
    /// lookup per value; with `IN`, it may choose a sequential scan.
    pub(crate) fn in_subquery_sql(self, subquery: &str) -> String {
        match self {
            Self::Sqlite => format!("IN ({subquery})"),
            Self::Postgres => format!("= ANY (ARRAY({subquery}))"),
        }
    }

    /// The sum of the old and new values of `column` in an upsert on the alias `old`, saturating at
    /// the bounds of `i64`.
    pub(crate) fn saturating_sum_sql(self, column: &str) -> String {
        match self {
            // A sum that overflows becomes a float, and the cast clamps that.
            Self::Sqlite => format!("CAST(old.{column} + excluded.{column} AS INTEGER)"),
            Self::Postgres => format!(
                "least(greatest(old.{column}::numeric + excluded.{column}, {}), {})",
                i64::MIN,
                i64::MAX
            ),
        }
    }

    /// A query that returns a row if the table named `$1` exists.
    pub(crate) fn table_exists_sql(self) -> &'static str {
        match self {
            Self::Sqlite => "SELECT 1 FROM sqlite_master WHERE name = $1",
            Self::Postgres => "SELECT 1 WHERE to_regclass($1) IS NOT NULL",
        }
    }

    /// Replaces the placeholders `{text}`, `{bytes}` and `{serial}` in `sql` with column types.
    pub(crate) fn substitute_column_types(self, sql: &str) -> String {
        let (text, bytes, serial) = match self {
            Self::Sqlite => ("TEXT", "BLOB", "INTEGER"),
            Self::Postgres => {
                ("TEXT COLLATE \"C\"", "BYTEA", "BIGINT GENERATED ALWAYS AS IDENTITY")
            }
        };
        sql.replace("{text}", text).replace("{bytes}", bytes).replace("{serial}", serial)
    }
}

//! Loads of real files into real SQLite and PostgreSQL databases.

mod conformance;
mod file_forms;
mod postgres_faults;
mod postgres_values;
mod rig;
mod round_trip;
mod source_identity;
mod sqlite;
mod tables;

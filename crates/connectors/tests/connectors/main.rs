//! Loads of real files into real SQLite and PostgreSQL databases.

mod conformance;
mod conventions;
mod file_forms;
mod headers;
mod lost_checkpoint;
mod postgres_faults;
mod postgres_values;
mod rig;
mod round_trip;
mod source_identity;
mod sqlite;
mod tables;

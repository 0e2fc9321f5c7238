//! Parses and checks workflow files.

//! Real commands and real kills.

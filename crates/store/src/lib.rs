//! All SQL on Reprise's own store.

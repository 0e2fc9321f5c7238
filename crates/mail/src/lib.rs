//! Sends mail, and says which step failed.

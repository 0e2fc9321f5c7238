//! Pure decisions about an instance.

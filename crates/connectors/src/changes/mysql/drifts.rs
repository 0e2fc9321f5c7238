//! What may become of a table, in the same words whether the log or the catalogue tells of it.

use crate::changes::log::Drift;

pub fn needs_copy(why: impl Into<String>) -> Drift {
    Drift::NeedsCopy(why.into())
}

pub fn unfollowable(what: impl Into<String>) -> Drift {
    Drift::Unfollowable(what.into())
}

pub fn table_gone() -> Drift {
    unfollowable("it was dropped or renamed")
}

pub fn column_gone(name: &str) -> Drift {
    unfollowable(format!("its column {name} was dropped or renamed"))
}

pub fn column_changed(name: &str) -> Drift {
    needs_copy(format!("its column {name} was changed"))
}

pub fn column_filled(name: &str) -> Drift {
    needs_copy(format!(
        "its column {name} was added with values in the old rows"
    ))
}

pub fn key_changed() -> Drift {
    needs_copy("its key was changed")
}

pub fn no_metadata() -> Drift {
    unfollowable(
        "a change to it was logged without the names of its columns, as binlog_row_metadata was \
         not FULL",
    )
}

pub fn partial_rows() -> Drift {
    unfollowable(
        "a session logged just parts of its rows, as binlog_row_image was not FULL, or \
         binlog_row_value_options was set",
    )
}

/// The one that asks most of the capture.
pub fn gravest(drifts: impl IntoIterator<Item = Drift>) -> Option<Drift> {
    let drifts = drifts.into_iter();
    drifts.min_by_key(|it| !matches!(it, Drift::Unfollowable(_)))
}

//! The names in a workflow that only a domain can vouch for.

use model::Location;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Use {
    pub kind: UseKind,
    pub name: String,
    pub location: Location,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UseKind {
    Connection,
    Secret,
    /// A url's `user@host/database`, written with a password.
    Login,
    /// The same without one, which takes the password that is stored for it.
    BareLogin,
}

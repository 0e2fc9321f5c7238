//! Finds or makes the user of a person whom the provider vouches for.

use model::{Error, ErrorKind, Result, TokenView};
use store::{Directory, Identity, User};

use crate::access::{ADMIN, MAX_NAME_BYTES, fits_a_name, users};

/// Those without a role are listed, for an administrator to give them one. A public provider
/// vouches for anybody, so there is a limit.
const MAX_WITHOUT_ROLE: usize = 200;

pub(super) struct Person {
    pub identity: Identity,
    /// Only a suggestion: the person may have chosen it.
    pub name: String,
}

/// A name that nobody has, so that it carries no one else's rights or approvals.
fn free_name(directory: &Directory, wish: &str, tokens: &[TokenView]) -> String {
    let letters = wish.chars().skip_while(|it| !it.is_ascii_alphanumeric());
    let letters = letters.map(|it| if fits_a_name(it) { it } else { '-' });
    let stem: String = letters.take(MAX_NAME_BYTES - 10).collect();
    let stem = if stem.is_empty() { "user" } else { &stem };
    let is_free = |name: &String| {
        let unowned = tokens.iter().filter(|it| it.owner.is_none());
        let mut reserved = unowned.map(|it| it.name.as_str()).chain([ADMIN]);
        !directory.is_taken(name) && !reserved.any(|it| it.eq_ignore_ascii_case(name))
    };
    let numbered = (2..).map(|number| format!("{stem}-{number}"));
    let mut names = [stem.to_owned()].into_iter().chain(numbered);
    names.find(is_free).expect("the numbers do not run out")
}

pub(super) fn enrol(
    directory: &mut Directory,
    person: Person,
    tokens: &[TokenView],
) -> Result<String> {
    let Person { identity, name } = person;
    let is_same = |it: &Identity| it.issuer == identity.issuer && it.subject == identity.subject;
    let mut all = directory.users.iter_mut();
    if let Some((name, user)) = all.find(|(_, it)| it.identity.as_ref().is_some_and(is_same)) {
        user.identity = Some(identity);
        return Ok(name.clone());
    }
    let name = free_name(directory, &name, tokens);
    let user = User {
        identity: Some(identity),
        ..User::default()
    };
    users::add(directory, &name, user)?;
    let memberships = directory.memberships();
    let has_no_role = |name: &&String| memberships.role_of(name).is_none();
    if has_no_role(&&name) && directory.users.keys().filter(has_no_role).count() > MAX_WITHOUT_ROLE
    {
        let message = "You have no role. Ask an administrator of Reprise for access.";
        return Err(Error::new(ErrorKind::Forbidden, message));
    }
    Ok(name)
}
